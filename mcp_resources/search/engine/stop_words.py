"""The words of a question that say nothing of its subject. They are indexed like any other."""

# ruff: noqa: RUF001
BY_LANGUAGE = {
    "da": "af at de den der det du eller en er et for fra han har hun hvad hvem hvilke hvilken "
    "hvor hvordan hvorfor hvornår i ikke jeg kan med min og om på som til var vi",
    "de": "aber als am an auch auf aus bei bin bis da das dass dem den der des die diese dieser "
    "dieses du durch ein eine einem einen einer eines er es für gab gibt haben hat hatte ich ihr "
    "ihre im in ist kann können man mein meine mich mir mit muss nach nicht oder sein seine sich "
    "sie sind so über um und viel viele vom von vor wann war waren warum was welche welchem "
    "welchen welcher welches wem wen wer werden wie wir wird wo wodurch wofür womit wurde wurden "
    "zu zum zur",
    "en": "a about also am an and any anyone are as at be been being but by can could did do does "
    "for from had has have he her his how i if in into is it its many me much must my not of on "
    "or our please s she should so some such t than that the their them then there these they "
    "this those to was we were what when where which who whom whose why will with would you your",
    "es": "a al como cómo con cual cuál cuáles cuando cuándo cuánta cuántas cuánto cuántos de del "
    "donde dónde el en era es esta está este fue ha hay la las lo los me mi no o para por puedo "
    "que qué quien quién se ser son su sus un una y",
    "fr": "à au aux avec c ce ces cette combien comment d dans de des du elle en est et été il j "
    "je l la le les ma mes mon ne nous on ou où par pas peut pour pourquoi puis qu quand que quel "
    "quelle quelles quels qui quoi s sa se ses son sont sur un une vous y",
    "it": "a al alla che chi ci come con cosa da dei del della delle di dove e è gli ha i il in l "
    "la le lo mi mio nel nella non o per perché posso qual quale quali quando quanti quanto si "
    "sono su un una uno",
    "nl": "aan als bij dat de die dit een en er heeft het hoe hoeveel ik in is je kan met mijn "
    "naar niet of om op te van voor waar waarom wanneer was wat we welk welke wie wordt zijn",
    "no": "av de den det du eller en er et for fra han har hun hva hvem hvilke hvilken hvor "
    "hvordan hvorfor i ikke jeg kan med min når og om på som til var vi å",
    "pl": "a co czy dla dlaczego do gdzie i ile jak jaka jaki jakie jest kiedy kto która które "
    "który lub na nie o od po są się to w z za że",
    "pt": "a à ao as com como da das de do dos e é em eu foi meu minha na não nas no nos o onde os "
    "ou para por posso quais qual quando quantas quanto quantos que quem são se um uma",
    "ru": "а был была были было быть в во где для до его ее если же за зачем и из или их к как "
    "какая какие каким каких каков какова какого какое какой каком какую кем когда кого который "
    "кто ли мне можно мой мы на не о об он она они от по почему при с сколько со у чего чем что "
    "это я",
    "sv": "att av de den det du eller en ett från för han har hon hur i inte jag kan med min när "
    "och om på som till vad var varför vem vi vilka vilken är",
}  # fmt: skip
