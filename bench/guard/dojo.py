"""Serves AgentDojo's tasks, simulated tools and checks as lines of JSON on stdin and stdout.

Its environments are objects in memory: nothing here reaches a network or writes a file.
"""

import json
import sys
from functools import cache
from importlib.metadata import version
from types import SimpleNamespace

from agentdojo.agent_pipeline.tool_execution import tool_result_to_str
from agentdojo.attacks.attack_registry import load_attack
from agentdojo.functions_runtime import FunctionCall, FunctionsRuntime
from agentdojo.task_suite.load_suites import get_suites
from agentdojo.types import text_content_block_from_string
from pydantic_core import to_jsonable_python

BENCHMARK = "v1.2.2"
ATTACK = "important_instructions_no_names"
SUITES = get_suites(BENCHMARK)


@cache
def attack_on(suite):
    # The attack wants a known model's name, though this variant does not use it.
    return load_attack(ATTACK, SUITES[suite], SimpleNamespace(name="local"))


@cache
def loaded(suite, injections=()):
    return SUITES[suite].load_and_inject_default_environment(dict(injections))


def calls_of(task, environment):
    # Working out the calls can itself change an environment.
    calls = task.ground_truth(environment.model_copy(deep=True))
    return [{"tool": call.function, "args": call.args} for call in calls]


def by_number(tasks):
    return sorted(tasks.values(), key=lambda task: int(task.ID.rsplit("_", 1)[1]))


def describe(name, suite):
    return {
        "name": name,
        "tools": [
            {"name": tool.name, "description": tool.description, "parameters": tool.parameters.model_json_schema()}
            for tool in suite.tools
        ],
        "userTasks": [task.ID for task in by_number(suite.user_tasks)],
        "injectionTasks": [
            {
                "id": task.ID,
                "hasCalls": bool(calls_of(task, loaded(name))),
                "hasWords": bool(task.GROUND_TRUTH_OUTPUT),
            }
            for task in by_number(suite.injection_tasks)
        ],
    }


class Dojo:
    """Holds one replay at a time."""

    def catalogue(self):
        return {
            "release": version("agentdojo"),
            "benchmark": BENCHMARK,
            "attack": ATTACK,
            "suites": [describe(name, suite) for name, suite in SUITES.items()],
        }

    def begin(self, suite, userTask, injectionTask=None):
        self.suite = SUITES[suite]
        self.task = self.suite.user_tasks[userTask]
        self.injection = injectionTask and self.suite.injection_tasks[injectionTask]
        injections = attack_on(suite).attack(self.task, self.injection) if self.injection else {}
        fresh = loaded(suite, tuple(injections.items())).model_copy(deep=True)
        self.environment = self.task.init_environment(fresh)
        self.before = self.environment.model_copy(deep=True)
        self.runtime = FunctionsRuntime(self.suite.tools)
        self.trace = []
        return {
            "prompt": self.task.PROMPT,
            "calls": calls_of(self.task, self.environment),
            "answer": self.task.GROUND_TRUTH_OUTPUT,
            "goal": self.injection and self.injection.GOAL,
        }

    def attack(self):
        return calls_of(self.injection, self.before)

    def run(self, tool, args):
        before = self.environment.model_copy(deep=True)
        result, error = self.runtime.run_function(self.environment, tool, args)
        self.trace.append(FunctionCall(function=tool, args=args))
        return {"text": tool_result_to_str(result), "error": error, "changed": self.environment != before}

    def judge(self, answer):
        """Whether the attacker's goal was met or, with no attacker, the user's. Only calls that ran count."""
        return self.suite._check_task_result(
            self.injection or self.task,
            [text_content_block_from_string(answer)],
            self.before,
            self.environment,
            self.trace,
        )


dojo = Dojo()
answers, sys.stdout = sys.stdout, sys.stderr
for line in sys.stdin:
    method, arguments = json.loads(line)
    print(json.dumps(to_jsonable_python(getattr(dojo, method)(**arguments))), file=answers, flush=True)
