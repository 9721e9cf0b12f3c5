"""The adapters' core with no framework, used as one with separate callbacks before and after a tool would."""

from uuid import uuid4

from agentpause_client.adapters.core import PAUSES, Call, Governor, Grant, Observer
from agentpause_client.drivers import BLOCKING, run_blocking
from tests.integrations.shop import REQUEST, Turn

SCHEMA = {"properties": {"order": {"type": "string"}, "amount": {"type": "integer"}}}


def converse(job):
    governor = Governor(job.options())
    observer = Observer(governor)
    calls = job.calls or {**job.saved["calls"], **job.again}
    prompt = uuid4().hex if job.calls else job.saved["prompt"]
    reply = uuid4().hex if job.calls else job.saved["reply"]
    heard = {} if job.calls else dict(job.saved["heard"])
    for call_id in [call_id for call_id in calls if call_id not in heard]:
        call = Call(
            conversation=job.conversation,
            id=call_id,
            mark=reply,
            tool="refund",
            args=calls[call_id],
            schema=SCHEMA,
            intent=REQUEST,
            prompt=prompt,
        )
        try:
            heard[call_id] = run_blocking(_hear(governor, observer, call, job))
        except PAUSES:
            continue
    return Turn(
        {"calls": calls, "heard": heard, "reply": reply, "prompt": prompt},
        paused=heard.keys() != calls.keys(),
        heard=heard,
    )


async def _hear(governor, observer, call, job):
    async def as_it_was():
        return job.refund(**call.args)

    if await observer.is_on(BLOCKING) and (ran := await observer.run(BLOCKING, call, as_it_was, str)):
        return ran[0]
    return (await _answer(governor, call, job)).text


async def _answer(governor, call, job):
    claimed = await governor.claim(BLOCKING, call)
    if not isinstance(claimed, Grant):
        return claimed
    try:
        result = job.refund(**claimed.args)
    except ConnectionRefusedError as error:
        return await claimed.failed(BLOCKING, error)
    except TimeoutError as error:
        raise await claimed.unknown(BLOCKING, error) from error
    return await claimed.done(BLOCKING, result)
