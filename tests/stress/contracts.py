"""A branch's random life in which every fault spans two files: a provider and a consumer disagree on a version.

The reviewer notices a fault only from one of its two sides, and may not repeat what it has said before. So a round is
right only if dagflow has the right parts read again, and keeps open findings open.
"""

import os
import re
import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass
from random import Random
from unittest.mock import patch

from tests.support.command import Dagflow
from tests.support.model import Reply, joining
from tests.support.repos import claim, findings, quote

PROMISED = ("call", "key", "fetched")
"""How two sides can relate. A consumer that reaches its provider through an unchanged function is not promised."""
_SIDES = ("provider", "consumer")
_WORSE = ["passed", "incomplete", "blocked"]
_CHANGED_VERSION = re.compile(r"^[+-]\d+\| .*?(/ )?\b(\d)\d{3}\b", re.MULTILINE)


@dataclass(frozen=True)
class Contract:
    number: int
    kind: str
    noticed_from: str
    """The side whose edit makes the reviewer look."""

    def provider(self, version):
        """Gives its file, the text around its line, and the line."""
        number, value = self.number, self.number * 1000 + version
        if self.kind == "key":
            return f"settings{number % 2}.yml", "{}\n", f"limit_{number}: {value}"
        if self.kind == "fetched":
            return f"schema/{number}.txt", "{}\n", f"{value}"
        return f"lib{number % 3}.js", _function(f"price_{number}"), f"  return amount * {value};"

    def consumer(self, index, version):
        number = self.number
        uses = {"call": f"price_{number}(amount)", "key": f'settings["limit_{number}"]', "fetched": "amount"}
        line = f"  return {uses.get(self.kind, f'relay_{number}(amount)')} / {number * 1000 + version};"
        return f"shop{(number + 2 * index) % 5}.js", _function(f"order_{number}_{index}"), line


def _function(name):
    """With enough unchanged lines after it that each function is a hunk of its own."""
    padding = "".join(f"export const {name.upper()}_{n} = {n};\n" for n in range(12))
    return f"export function {name}(amount) {{{{\n{{}}\n}}}}\n\n{padding}\n"


class Branch:
    """Each of main, its child `parent` and `feature` is a dict of what it sets, on top of the branch below it."""

    def __init__(self, seed, repo, model):
        self.random, self.repo, self.model = Random(seed), repo, model
        kinds = [self.random.choice([*PROMISED, *PROMISED, "indirect"]) for _ in range(4)]
        self.contracts = {
            number: Contract(number, kind, "consumer" if kind == "fetched" else self.random.choice(_SIDES))
            for number, kind in enumerate(kinds, 1)
        }
        self.main = {key: 1 for number in self.contracts for key in (("provider", number), ("consumer", number, 0))}
        self.parent, self.feature, self.base = {}, {}, "main"
        self.numbers, self.said, self.claimed, self.forgets = iter(range(2, 1000)), set(), set(), True
        self.log, self.tally = [f"{list(self.contracts.values())}"], Counter()
        model.reviewer, model.verifier = self._review, self._verify
        # A joiner that is wrong about every pair must not let a fault pass either.
        model.joiner = [model.joiner, *map(joining, ("same", "symptom", "cause"))][seed % 4]
        self._rebuild()

    def live(self, way):
        moves = [self.edit_both] * 3 + [self.edit_one, self.revert, self.revert, self.comment, self.rename]
        moves += [self.main_gains_a_consumer, self.main_moves, self.stack, self.retarget]
        for move in [self.edit_both, self.edit_both, *self.random.choices(moves, k=self.random.randint(3, 6))]:
            move()
            self.log.append(f"{move.__name__}: on {self.base}, parent {self.parent}, feature {self.feature}")
            self.tally[move.__name__] += 1
            if self.random.random() < 0.85:
                self._check(way.review(self.base))

    # What people do

    def edit_both(self):
        number, version = self.random.choice(list(self.contracts)), next(self.numbers)
        self.feature |= {key: version for key in self.head if key[1] == number}
        self._commit()

    def edit_one(self):
        self.feature[self.random.choice([key for key in self.head if key[0] in _SIDES])] = next(self.numbers)
        self._commit()

    def revert(self):
        """Takes back one hunk, which may be all that the change does to a file."""
        if self.feature:
            del self.feature[self.random.choice(list(self.feature))]
        self._commit()

    def comment(self):
        self.feature["comment", self.random.choice(self._scripts())] = next(self.numbers)
        self._commit()

    def rename(self):
        self.feature["name", self.random.choice(self._scripts())] = next(self.numbers)
        self._commit()

    def main_moves(self):
        self.main["other", next(self.numbers)] = 0
        self._rebuild()

    def main_gains_a_consumer(self):
        number = self.random.choice(list(self.contracts))
        self.main["consumer", number, sum(key[:2] == ("consumer", number) for key in self.main)] = 1
        self._rebuild()

    def stack(self):
        """Moves some of the work into a branch below, which becomes the base."""
        for key in self.random.sample(list(self.feature), len(self.feature) // 2):
            self.parent[key] = self.feature.pop(key)
        self.base = "parent"
        self._rebuild()

    def retarget(self):
        self.base = "main" if self.base == "parent" else "parent"

    # The repository

    @property
    def head(self):
        return self.main | self.parent | self.feature

    def _scripts(self):
        return sorted({path for key in self.head if key[0] in _SIDES and (path := self._part(key)[0]).endswith(".js")})

    def _part(self, key, state=None):
        contract, version = self.contracts[key[1]], (state or self.head)[key]
        return contract.provider(version) if key[0] == "provider" else contract.consumer(key[2], version)

    def _path(self, path, state):
        return f"moved{state['name', path]}/{path}" if ("name", path) in state else path

    def _files(self, state):
        files = defaultdict(str)
        for key in sorted((key for key in state if key[0] in _SIDES), key=str):
            path, around, line = self._part(key, state)
            files[path] += around.format(line)
        for number in (number for number, contract in self.contracts.items() if contract.kind == "indirect"):
            files["relay.js"] += _function(f"relay_{number}").format(f"  return price_{number}(amount);")
        files |= {key[1]: f"// Note {state[key]}.\n{files[key[1]]}" for key in state if key[0] == "comment"}
        files |= {f"other{key[1]}.md": "Other people's work.\n" for key in state if key[0] == "other"}
        return {self._path(path, state): text for path, text in files.items()}

    def _commit(self, state=None):
        self.repo.git("rm", "--quiet", "-r", ".")
        self.repo.commit(self._files(state or self.head))

    def _rebuild(self):
        """Commits to main, and makes the other two branches anew on top of it, as a rebase does."""
        self.repo.git("switch", "--quiet", "main")
        self._commit(self.main)
        for branch, state in (("parent", self.main | self.parent), ("feature", self.head)):
            self.repo.git("switch", "--quiet", "--force-create", branch)
            self._commit(state)

    @property
    def faults(self):
        """The consumers that disagree with their provider, and did not at base."""

        def disagreeing(state):
            return {key for key in state if key[0] == "consumer" and state[key] != state["provider", key[1]]}

        return disagreeing(self.head) - disagreeing(self.main | (self.parent if self.base == "parent" else {}))

    # The model

    def _review(self, call):
        diff = call.diff.partition("# Taken back")[0]
        seen = {
            (int(number), "consumer" if divides else "provider") for divides, number in _CHANGED_VERSION.findall(diff)
        }
        noticed = [each for each in self.contracts.values() if (each.number, each.noticed_from) in seen]
        to_fetch = [each for each in noticed if each.kind == "fetched"]
        if to_fetch and call.turn == 1:
            # No name links the two sides, so the reviewer knows of either only what its tools show.
            searches = [("search", {"pattern": f"/ {each.number}[0-9]{{3}};"}) for each in to_fetch]
            return Reply(tools=[("read", {"path": each.provider(0)[0]}) for each in to_fetch] + searches)
        faults = [key for key in sorted(self.faults) if self.contracts[key[1]] in noticed]
        if self.forgets:
            faults = [key for key in faults if (self.base, key) not in self.said or key[1] % 2]
        self.claimed |= {(self.base, key) for key in faults}
        return findings(*map(self._claim, faults))

    def _claim(self, key):
        evidence = []
        for each in (key, ("provider", key[1])):
            path, _, line = self._part(each)
            lines = self._files(self.head)[path := self._path(path, self.head)].split("\n")
            after = lines.index(f"export function order_{key[1]}_{key[2]}(amount) {{") if each is key else 0
            evidence.append(quote(line, lines.index(line, after) + 1, path))
        place = {"path": evidence[0]["path"], "startLine": evidence[0]["line"], "endLine": evidence[0]["line"]}
        name = f"`order_{key[1]}_{key[2]}`"
        return claim(**place, evidence=evidence, title=f"{name} is wrong", explanation=f"{name} has another version.")

    def _verify(self, call):
        key = ("consumer", *map(int, re.search(r"Title: `order_(\d)_(\d+)", call.own).groups()))
        paths = [self._path(self._part(each)[0], self.head) for each in (key, ("provider", key[1]))]
        if call.turn == 1 and self.contracts[key[1]].kind not in ("call", "key"):
            return Reply(tools=[("read", {"path": path}) for path in paths])
        return {"status": "verified" if key in self.faults else "refuted", "reason": "Compared the two."}

    # The promises

    def _check(self, outcome):
        self.said = {(base, key) for base, key in self.said | self.claimed if key in self.faults and base == self.base}
        self.forgets = False
        with tempfile.TemporaryDirectory() as home, patch.dict(os.environ, DAGFLOW_HOME=home):
            full = Dagflow(self.repo.root).review("--base", self.base, "--full").json
        self.forgets, self.claimed = True, set()
        self.log.append(f"  {outcome}, and in full {full['outcome']}; faults: {self.faults}")
        self.tally["rounds"] += 1
        self.tally[f"rounds {outcome}"] += 1
        assert outcome == "passed" or self.faults, "\n".join(["It is red with no fault.", *self.log])
        if _WORSE.index(outcome) < _WORSE.index(full["outcome"]):
            kinds = {self.contracts[int(finding["title"][7])].kind for finding in full["verified"]}
            assert kinds.isdisjoint(PROMISED), "\n".join(["It did better than a full review.", *self.log])
            self.tally["misses through an unchanged function"] += 1
