"""English words that carry grammar and no subject. They are indexed like any other, but a query does not need them."""

FUNCTION_WORDS = frozenset(
    """
    a an the this that these those some any each such there
    i me my we our you your he him his she her it its they them their anyone anything
    what which who whom whose when where why how whether
    am is are was were be been being do does did has have had having
    can could may might must shall should will would
    of in on at to for from by with about as into onto upon than
    and or but nor if so then also very
    """.split()
)
