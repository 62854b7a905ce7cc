"""The four scenes. Each returns whether what it set out to show has happened."""

from prao.surfaces.cli.demo.stage import LEASE, Stage
from prao.surfaces.cli.demo.story import Story, Ticket, tell
from prao.surfaces.cli.terminal import say
from prao.surfaces.wording import counted


def _small_refund(stage: Stage) -> bool:
    story = _open(stage, Ticket("ann@example.com", "1042", "Hello, could I get a refund for order 1042?"))
    run = story.finish()
    return story.refunds() == 1 and run.status == "succeeded"


def _large_refund(stage: Stage) -> bool:
    story = _open(stage, Ticket("ben@example.com", "1043", "I would like a full refund for order 1043."))
    held = story.follow().status == "escalated" and story.refunds() == 0
    run = story.finish()
    answers = [each.data["action"] for each in stage.client.trace(run.id) if each.type == "resolved"]
    return story.refunds() == answers.count("approve") and held and bool(answers)


def _breaker(stage: Stage) -> bool:
    if stage.model:
        tell("", "A playbook plans this one: a sensible model would give up before the breaker opened.")
    story = Story(stage, "shop-that-retries", Ticket("cho@example.com", "9999", "Please refund order 9999."))
    run = story.finish()
    reasons = [each.reason for each in stage.client.escalations(run_id=run.id)]
    return story.refunds() == 0 and reasons == ["breaker"]


def _killed_worker(stage: Stage) -> bool:
    stage.kill_workers()
    doomed = stage.start_worker(fault="act.after_call")
    tell("worker", f"Process {doomed.pid} is set to die after making the refund, and before recording it.")
    story = _open(stage, Ticket("dev@example.com", "1045", "Can I have my money back for order 1045?"))
    story.finish()
    if not doomed.killed:
        return False
    tell("worker", f"Process {doomed.pid} has died of SIGKILL. Its run has no word of the refund.", "red")
    before = story.refunds()
    heir = stage.start_worker()
    tell("worker", f"Process {heir.pid} is up, and takes over once the {LEASE}-second lease has run out.")
    run = story.finish()
    return story.refunds() == before == 1 and run.status == "succeeded"


_SCENES = (
    ("A small refund needs nobody", _small_refund, "Refunded under a written rule."),
    ("A large refund waits for a person", _large_refund, "Nothing was paid without a person's word."),
    ("A run that keeps failing trips the breaker", _breaker, "Three replans, and then a person."),
    ("A worker is killed in the middle of a refund", _killed_worker, "The refund happened once."),
)


def play(stage: Stage) -> bool:
    """A model may choose otherwise than a scene expects, and that is no failure of the demo."""
    planner = f"The model {stage.model} plans." if stage.model else "No model is set, so its playbook plans."
    say(("prao demo", "bold"), ": the support agent takes four tickets, on real Celery workers.")
    say(planner)
    say("No money moves: refunds go to the shop's file of payouts, which is read after each ticket.")
    stage.start_worker()
    missed = 0
    for number, (title, scene, moral) in enumerate(_SCENES, 1):
        say()
        say((f"{number}. {title}", "bold"))
        if scene(stage):
            tell("shown", moral, "bold green")
        else:
            tell("not shown", "The run went another way, as its steps above tell.", "bold red")
            missed += 1
    say()
    if missed:
        say(f"{counted(missed, 'scene')} of {len(_SCENES)} went another way.")
    say("Next: `prao agents`, `prao run support --example`, or `prao new NAME` for an agent of your own.")
    return not missed or bool(stage.model)


def _open(stage: Stage, ticket: Ticket) -> Story:
    return Story(stage, "shop-with-model" if stage.model else "shop", ticket)
