"""English."""

from dynfact.languages.conventions.conventions import Conventions, counted, several, words

_MINUTES = {"five": 5, "ten": 10, "(?:a )?quarter": 15, "twenty": 20, "twenty-five": 25}

ENGLISH = Conventions(
    code="en",
    leading_abbreviations=words(
        "abbr acc adm approx appr assoc asst attn brig ca capt cf cmdr cpl dr e.g eg esp excl gov hon i.e ie incl insp "
        "lt maj messrs mr mrs mt pres prof resp sen sgt supt viz vs w.r.t a.k.a"
    ),
    numbering_abbreviations=words(
        "app art arts ch chap cl col div ed eq eqn ex ext fig figs item ln no nos nr num op p par para paras pg pos pp "
        "pt ref reg rev rm sch sec secs sect ser subs subsec tab tel v ver vol vols max min est mob c "
        "jan feb mar apr jun jul aug sep sept oct nov dec mon tue tues wed thu thur thurs fri sat sun"
    ),
    other_abbreviations=words(
        "al apt assn aux ave avg bldg blvd bros co corp ctr cu dept dia diam dist doz esq est etc fl ft gal gen govt "
        "hr hrs inc inst intl jr lb lbs ltd max mfg mgr min mins misc mo natl oz pcs pkg pkt pt qt qty rd rep req rev "
        "sec secs sq sr st std tbs tbsp temp tel tsp univ ver vol wk wt yd yds yr yrs "
        "jan feb apr aug sep sept oct nov dec mon tue tues thu thur thurs fri"
    ),
    numerals={
        **counted("zero one/a/an two three four five six seven eight nine ten eleven twelve", range(13)),
        **counted("thirteen fourteen fifteen sixteen seventeen eighteen nineteen", range(13, 20)),
        **counted("twenty thirty forty fifty sixty seventy eighty ninety", range(20, 100, 10)),
        **dict.fromkeys(["half a", "half-a", "half an", "and a half", "and-a-half"], 0.5),
    },
    scales=counted(
        "dozen hundred thousand million/mn/mln billion/bn trillion/tn/trn", [12, 100, 10**3, 10**6, 10**9, 10**12]
    ),
    numeral_joint=r"[- ]?|(?<=hundred) and (?!\S+ hundred)|(?<=thousand) and (?!\S+ (?:hundred )?thousand)",
    number_hints={
        **counted("first/once/single second/twice/both/double/couple/pair/twin/dual/duo/half", [1, 2]),
        **counted("third/thrice/triple/trio quarter/quadr fifth ninth twelfth fortnight", [3, 4, 5, 9, 12, 14]),
        **counted("twentie thirtie fortie fiftie sixtie seventie eightie ninetie", range(20, 100, 10)),
        **{"decade": 10, "centur": 100, "centen": 100},
    },
    rough_numbers=several("several few many")
    | counted("dozens hundreds thousands millions billions", [12, 100, 10**3, 10**6, 10**9]),
    range_joint=r"to|and|or|until|till|through",
    unit_joint=r"of ",
    unit_names={
        "length-millimeter": "millimetre, millimetres",
        "length-centimeter": "centimetre, centimetres",
        "length-meter": "metre, metres",
        "length-kilometer": "kilometre, kilometres",
        "area-square-meter": "square metre, square metres, sq m",
        "area-square-kilometer": "square kilometre, square kilometres, sq km",
        "area-square-foot": "sq. ft",
        "volume-liter": "litre, litres",
        "volume-milliliter": "millilitre, millilitres",
        "volume-cubic-meter": "cubic metre, cubic metres",
        "mass-kilogram": "kilo, kilos",
        "mass-tonne": "ton, tons, tonne, tonnes",
        "speed-mile-per-hour": "miles an hour",
        "speed-kilometer-per-hour": "kilometres per hour, kilometres an hour, kilometers an hour, kph",
        "temperature-celsius": "degrees c, degrees centigrade",
        "temperature-fahrenheit": "degrees f",
        "concentr-percent": "per cent",
        "duration-minute": "mins",
        "duration-hour": "hr, hrs",
        "dollar": "dollars, dollar",
        "euro": "euros, euro",
    },
    clock_after=r"o['’]clock",
    morning=r"a\.m\.?|am|in the morning",
    evening=r"p\.m\.?|pm|in the (?:afternoon|evening)|noon",
    night=r"at night|midnight",
    late_words=r"afternoon|evening|night",
    minutes_before_hour={
        "half past ": 30,
        **{f"{word} past ": minutes for word, minutes in _MINUTES.items()},
        "(?:a )?quarter to ": -15,  # "five to ten" is more often a range
    },
    minutes_after_hour={"[- ]fifteen": 15, "[- ]thirty": 30, "[- ]forty-five": 45},
    named_hours={"noon": 12, "midday": 12, "midnight": 0},
    time_formats=("{hour12} {half}", "{hour12}:{minute:02} {half}"),
    has_twelve_hours=True,
    negation=r"\b(?:not|no|never|none|nothing|nobody|nowhere|neither|cannot|without)\b|n['’`´]t\b",
    false_negation=r"\bnot (?:only|just|least|until|to mention|yet|long|far)\b|\bor not\b|\bno\.? ?\d|\bno-\w+"
    r"|\b(?:no|without(?: a| any)?) (?:doubt|matter|wonder|question|less|fewer|more than|later|sooner)\b"
    r"|\bnothing (?:but|more|less|short)\b|\bwithout saying\b|\bwhy not\b|\b(?:cannot|can['’]t) (?:help|wait)\b"
    r"|\bmay or may not\b|, \w+n['’]t \w+\?|^no(?=[,.!])",
    implied_negation=r"\b(?:un(?!der|i[tovfq]|til\b)|non|dis(?!cus|t[rua]|pla|cov|eas|ast)|mis[^st])[\w-]{3,}"
    r"|\b(?:in(?:a[bcdp]|cap|com[bp]|cons|corr|def|dep|dir|eff|ev|ex|freq|suff|val|vis)|im(?:mort|pa[rt]|poss|prob)"
    r"|ill|irr)\w+|\w+less(?:ly|ness)?\b|\b(?:fail|lack|refus|den[yi]|reject|avoid|prevent|ignor|absen|forb[iae]d"
    r"|prohibit|exclud|doubt|neglect|wrong|ceas|barr?ed|bann)\w*|\b(?:hardly|barely|scarcely|rarely|seldom|little|nor"
    r"|free|rather|instead|yet|until|except|zero|false|stop|stopped|miss|missed|missing|ban|gone|less|out of)\b"
    r"|\b(?:or|even)\b(?<=(?:\bnot?|n't|\bnever|\bwithout)\b[^.;]{1,120})",  # a negation reaches on to these
    function_words=words(
        "the of and to for with that this these those is are was were be been being has have had would could should "
        "can may must does did not it its he she they we you his her their our your my him them from by at on as or "
        "but if when which who what where why how there than then about after before into over because while also "
        "only very more most some any other such each said says don't doesn't didn't isn't can't it's"
    ),
    own_endings=r"[^e]ed|ly|ness|ful|ould|ght",
)
