# What a new site starts with. It is an ordinary catalogue file, as mcp_import reads them.
format: 1
resources:
  - uri: demo://welcome
    name: welcome
    title: Welcome
    description: Start here. This entry has every kind of metadata.
    mimeType: text/markdown
    icons:
      - src: data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAADAAAAAwAQMAAABtzGvEAAAABlBMVEUMSzMAAAAfGEejAAAADUlEQVR42mNgGAXUBAABUAABNLg62QAAAABJRU5ErkJggg==
        mimeType: image/png
        sizes: [48x48]
        theme: light
      - src: data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAADAAAAAwAQMAAABtzGvEAAAABlBMVEVEt4sAAACpERSLAAAADUlEQVR42mNgGAXUBAABUAABNLg62QAAAABJRU5ErkJggg==
        mimeType: image/png
        sizes: [48x48]
        theme: dark
    annotations:
      audience: [user, assistant]
      priority: 1
      lastModified: "2027-01-01T09:00:00Z"
    _meta:
      com.example/owner: documentation
    tags: [demo, handbook]
    version: "1.0"
    type: text
    config:
      text: |
        # Welcome

        Change this text in the admin and publish it. Connected clients get it at once.
  - uri: demo://handbook/holidays.json
    name: holidays
    title: Public holidays
    description: Clients may keep it for a minute.
    mimeType: application/json
    tags: [demo, handbook]
    cache: {ttlMs: 60000, scope: private}
    type: text
    config:
      text: '{"01-01": "New Year", "05-01": "Labour Day"}'
  - uri: demo://brand/colour.png
    name: colour
    title: Brand colour
    description: An uploaded file, which clients get as a blob.
    tags: [demo]
    timeout: 5
    type: upload
    config:
      blob: iVBORw0KGgoAAAANSUhEUgAAAGAAAABgAQMAAADYVuV7AAAABlBMVEUMSzMAAAAfGEejAAAAEklEQVR42mNgGAWjYBSMguEJAATgAAH4jcwqAAAAAElFTkSuQmCC
  - uri: demo://finance/budget.csv
    name: budget
    title: Budget
    description: Only for the group "Finance (demo)", with a token that has the scope budget:read.
    mimeType: text/csv
    tags: [demo]
    access: {visibility: groups, groups: [Finance (demo)], scopes: ["budget:read"]}
    type: text
    config:
      text: |
        quarter,amount
        Q1,12000
        Q2,15500
  - uri: demo://handbook/travel
    name: travel
    title: Travel policy
    description: A draft. Clients see it once you publish it.
    mimeType: text/markdown
    tags: [demo, handbook]
    status: draft
    type: text
    config:
      text: Take the train for journeys under five hours.
resourceTemplates:
  - uriTemplate: demo://greetings/{name}
    name: greeting
    title: Greeting
    description: A template, whose variable clients can complete.
    mimeType: text/plain
    tags: [demo]
    type: text
    config:
      text: Hello, {{ name }}!
      choices:
        name: [world, team, everyone]
  - uriTemplate: demo://prompts/rewrite/{tone}/{text}
    name: rewrite
    title: Rewrite a text
    description: A prompt. Your host offers it by its name, and asks for the tone and the text.
    tags: [demo]
    prompt: true
    type: text
    config:
      text: |
        Rewrite this text in a {{ tone }} tone, and keep every fact.

        {{ text }}
      choices:
        tone: [friendly, formal, plain]
  - uriTemplate: skill://meeting-notes/{+path}
    name: meeting-notes
    title: Meeting notes
    description: An Agent Skill, which is a folder of files. Edit them on the Files tab.
    tags: [demo]
    type: bundle
    config:
      skills: true
      files:
        SKILL.md: LS0tCm5hbWU6IG1lZXRpbmctbm90ZXMKZGVzY3JpcHRpb246IFR1cm5zIGEgdHJhbnNjcmlwdCBpbnRvIG1pbnV0ZXMuIFVzZSBpdCB3aGVuIGFza2VkIHRvIHdyaXRlIHVwIGEgbWVldGluZy4KLS0tCkZpbGwgaW4gdGVtcGxhdGUubWQuIEdpdmUgZWFjaCBhY3Rpb24gYW4gb3duZXIgYW5kIGEgZGF0ZS4K
        template.md: IyBNaW51dGVzCgojIyBEZWNpc2lvbnMKCiMjIEFjdGlvbnMK
collections:
  - slug: handbook
    title: Handbook
    instructions: The staff handbook. Quote the entry that an answer comes from.
    tags: [handbook]
