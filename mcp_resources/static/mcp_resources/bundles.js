// Sends a chosen folder as one ZIP, since Django takes only so many files and drops their paths.
"use strict";
{
  const CRC_TABLE = Uint32Array.from({ length: 256 }, (_, value) => {
    for (let bit = 0; bit < 8; bit++) value = value & 1 ? 0xedb88320 ^ (value >>> 1) : value >>> 1;
    return value;
  });

  function crc32(bytes) {
    let crc = -1;
    for (let at = 0; at < bytes.length; at++) crc = CRC_TABLE[(crc ^ bytes[at]) & 255] ^ (crc >>> 8);
    return ~crc >>> 0;
  }

  // A ZIP's numbers are little-endian, in two bytes or four.
  const short = (value) => [value & 255, (value >>> 8) & 255];
  const long = (value) => [...short(value), ...short(value >>> 16)];

  // The layout is that of PKWARE's APPNOTE, section 4.3, with no compression.
  async function zip(files) {
    const bodies = [];
    const directory = [];
    let offset = 0;
    for (const file of files) {
      const name = new TextEncoder().encode(file.webkitRelativePath);
      const bytes = new Uint8Array(await file.arrayBuffer());
      // The version needed, the flag for UTF-8, the method, the time and the date.
      const kind = [20, 0x800, 0, 0, 0x21].flatMap(short);
      const sums = [crc32(bytes), bytes.length, bytes.length].flatMap(long);
      const fields = [...kind, ...sums, ...short(name.length), ...short(0)];
      const header = Uint8Array.from([...long(0x04034b50), ...fields, ...name]);
      const place = [...Array(10).fill(0), ...long(offset)];
      directory.push(Uint8Array.from([...long(0x02014b50), ...short(20), ...fields, ...place, ...name]));
      bodies.push(header, bytes);
      offset += header.length + bytes.length;
    }
    const listing = new Blob(directory);
    const count = short(Math.min(files.length, 0xffff));
    const end = [...long(0x06054b50), ...long(0), ...count, ...count, ...long(listing.size), ...long(offset), ...short(0)];
    return new Blob([...bodies, listing, Uint8Array.from(end)]);
  }

  function sendFolderAsZip(input) {
    let packed = null;
    let turn = 0;
    const isWanted = (file) => "dotfiles" in input.dataset || !file.webkitRelativePath.includes("/.");
    input.addEventListener("change", async () => {
      const mine = ++turn;
      const files = [...input.files].filter(isWanted);
      const size = files.reduce((sum, file) => sum + file.size, 0);
      packed = null;
      if (size > Number(input.dataset.maxBytes)) return input.setCustomValidity(input.dataset.tooLarge);
      input.setCustomValidity(input.dataset.busy);
      const [blob, problem] = await zip(files).then((made) => [made, ""], (error) => [null, error.message]);
      if (mine !== turn) return;
      packed = blob;
      input.setCustomValidity(problem);
    });
    input.form.addEventListener("formdata", ({ formData }) => {
      if (packed && input.files.length) formData.set(input.name, packed, "folder.zip");
    });
  }

  document.addEventListener("DOMContentLoaded", () => {
    document.querySelectorAll("input[webkitdirectory]").forEach(sendFolderAsZip);
  });
}
