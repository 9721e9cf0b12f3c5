"""The Python client's player of the conformance suite: `python -m tests.conformance.player`."""

import inspect
import json
import os
import sys
import threading
import time

from agentpause_client import Agent, Hold, ProhibitedInterruption, current_step


class Refusal(Exception):
    pass


def say(**line):
    sys.stdout.write(f"{json.dumps(line)}\n")
    sys.stdout.flush()


def effect(name, args):
    say(effect=[name, args], idempotency_key=current_step().idempotency_key)
    sys.stdin.readline()


def define(agent, name, order):
    def tool(**args):
        trouble = order["trouble"].pop(name, None)
        if trouble == "fail":
            raise Refusal
        effect(name, args)
        if trouble == "die":
            os._exit(1)
        if trouble == "throw":
            raise ConnectionResetError
        time.sleep(3 if trouble == "dawdle" else 0)
        return args

    def undo(args, result):
        effect(undo.__name__, {"args": args, "result": result})

    defaults = order["defaults"].get(name, {})
    named = [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=value) for name, value in defaults.items()]
    tool.__signature__ = inspect.Signature([*named, inspect.Parameter("args", inspect.Parameter.VAR_KEYWORD)])
    undo.__name__ = f"undo_{name}"
    governed = agent.tool(tool, name=name, fails_on=Refusal, **order["tools"][name])
    governed.undo(undo)
    return governed


def play(order):
    agent = Agent(order["url"], order["agent_token"])
    tools = {name: define(agent, name, order) for name in order["tools"]}

    def follow(run, program):
        values, caught = [], None
        for line in program:
            try:
                values.append(obey(run, line, values, caught))
            except Exception as error:
                if not line.get("catch"):
                    raise
                caught = error
                values.append(type(error).__name__)
        return values

    def obey(run, line, values, caught):
        match line:
            case {"call": name, "args": given}:
                known = {"$varies": order["varies"], "$last": values[-1] if values else None}
                args = {name: known.get(value, value) if type(value) is str else value for name, value in given.items()}
                return tools[name].options(key=line.get("key"), retry=line.get("retry") and caught)(**args)
            case {"memo": key}:
                return run.memo(key, lambda: order["varies"])
            case {"ask": prompt}:
                return run.ask(prompt, schema=line.get("schema"))
            case {"checkpoint": key}:
                return run.checkpoint(key, next=line["next"])
            case {"instructions": True}:
                return run.instructions
            case {"sleep": key}:
                terms = {"type": "predictive", "reason": "Night", "resume_condition": "A reply", "max_seconds": 600}
                woke = run.sleep(key, signal=line["signal"], safety_contact=order["owner"], **terms)
                return [woke.woken_by, woke.data]
            case {"child": key}:
                return child.start(key=key)
            case {"gather": programs}:
                return run.gather(*(lambda program=program: follow(run, program) for program in programs))
        raise NotImplementedError(line)

    declared = {}
    if credential := order.get("credential"):
        agent.credential(credential)(lambda: credential not in order["trouble"])
        declared["credentials"] = [credential]
    if together := order.get("prohibited_interruption"):
        declared["prohibited_interruptions"] = [ProhibitedInterruption("together", together, "In flight")]
    main = agent.task(name="main", **declared)(lambda run: follow(run, order["task"]))
    child = agent.task(name="child")(lambda run: follow(run, order["child"]))

    match order["do"]:
        case "start":
            return main.start(key=order["run"], wait=order.get("wait", False))
        case "resume":
            return agent.resume(Hold.from_json(order["token"]))
        case "signal":
            return agent.signal(json.loads(order["token"])["run"], order["name"], order["data"])
    stop = threading.Event()
    threading.Timer(order["seconds"], stop.set).start()
    return agent.work(concurrency=1, stop=stop)


if __name__ == "__main__":
    for text in sys.stdin:
        try:
            say(returns=play(json.loads(text)))
        except Hold as hold:
            say(ends=type(hold).__name__, message=str(hold), token=hold.to_json())
        except Exception as error:
            say(ends=type(error).__name__, message=str(error))
