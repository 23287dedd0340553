"""The closed classes of English words, and the verbs that requests are made with."""


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


DETERMINERS = _set("""a an the each every all both any some another this that these those my our
    your his her its their""")
SUBJECTS = _set("i we you he she it they there")
_DENIED = _set("""isn't aren't wasn't weren't hasn't haven't hadn't don't doesn't didn't won't
    wouldn't shouldn't can't couldn't mustn't cannot""")
AUXILIARIES = _DENIED | _set("""am is are was were has have had do does did will would shall
    should can could may might must""")
PREPOSITIONS = _set("""of to in on at for from by with as into onto over under about than per
    between among through during within without across after before since until up out off upon
    like around against along via""")
COORDINATORS = _set("and but or while whereas so plus yet")
SUBORDINATORS = _set("""if when whenever where wherever which who whom whose that because although
    though unless whether once what how why""")
QUESTION_WORDS = _set("how what which who whom whose when where why")
CONNECTIVES = _set("""also then additionally finally lastly next now again furthermore moreover
    besides similarly likewise specifically afterwards afterward subsequently meanwhile however
    instead initially currently please too just actually""")
NEGATIONS = _DENIED | _set("not no never none neither nor without except nothing nobody")
FUNCTION_WORDS = (
    DETERMINERS
    | SUBJECTS
    | AUXILIARIES
    | PREPOSITIONS
    | COORDINATORS
    | SUBORDINATORS
    | CONNECTIVES
    | NEGATIONS
    | _set("""me us him them be been being s d ll m re ve many much such other own same very only
        well here himself herself themselves respectively following""")
)

GOAL_VERBS = _set("""calculate compute find determine work figure solve estimate evaluate predict
    get fetch retrieve look search tell show give list count return identify create make build
    generate write implement convert translate perform run book order buy play send plan help
    analyze analyse summarize summarise compare check explain describe provide train draw plot
    sort update schedule recommend suggest locate obtain design develop measure simulate conduct
    discover assess forecast derive display produce""")
DETAIL_VERBS = _set("""use include add consider assume set ensure keep focus repeat note remember
    specify apply take try limit restrict exclude ignore start begin suppose imagine let choose
    select pick filter round express treat change vary put place base account factor allow
    handle avoid follow incorporate mention aim go stick""")
# What a request is wrapped in, which no shard has to repeat.
COURTESY = _set("""please help tell know want need like wonder thanks thank imagine suppose given
    give able kindly hi hello interested curious assume assuming knowing using use""")
IRREGULAR_PAST = _set("""ate became began bought brought built came caught chose cost cut drank drew
    drove fell flew found gave got grew held hit kept knew left lost made met paid put ran read
    rode said sang sat saw sent slept sold spent stood swam taught threw told took went won wore
    wrote""")
