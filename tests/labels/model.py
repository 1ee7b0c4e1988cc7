"""The label rule and the state, written once more and naively.

It parses no label: each has its audience, the readers who satisfy it, in a table.
"""

from dataclasses import dataclass, replace

EVERYONE = frozenset(["", "navy", "army", "army,navy"])
AUDIENCES = {
    "": EVERYONE,
    "navy": frozenset(["navy", "army,navy"]),
    "army": frozenset(["army", "army,navy"]),
    "navy|army": EVERYONE - {""},
    "navy&army": frozenset(["army,navy"]),
}


def holders_of(auths):
    """The audience of what a run with these authorizations derives."""
    return AUDIENCES[auths.replace("army,navy", "navy&army")]


@dataclass(frozen=True)
class Version:
    fid: str
    second: int
    name: str | None = None
    note: str | None = None
    label: str = ""
    audience: frozenset = EVERYONE

    def values(self):
        return {self.name, self.note} - {None}


class Model:
    """Each write says whether it was allowed."""

    def __init__(self):
        self.versions = []
        self.news = []  # Those that were current when they came.
        self.current = {}
        self.last = {}  # Outlasts a delete or clear.

    def givers(self, version):
        """The versions whose labels this one takes, unless it names its own."""
        past = [each for each in self.versions if each.fid == version.fid]
        return [self.last.get(version.fid, Version(version.fid, 0))] + [
            earlier
            for earlier in past
            for later in past
            if earlier.label and earlier.label == later.label
            if earlier.second <= version.second <= later.second
        ]

    def may_put(self, version, auths, label):
        return all(auths in each.audience or label == each.label for each in self.givers(version))

    def put(self, version, auths, label=None, derived=False):
        if not self.may_put(version, auths, label):
            return False
        before = self.last.get(version.fid, Version(version.fid, 0))
        if label is None:
            givers = self.givers(version)
            terms = dict.fromkeys(term for each in givers for term in each.label.split("&") if term)
            audience = EVERYONE.intersection(*(each.audience for each in givers))
            version = replace(version, label="&".join(terms), audience=audience)
        else:
            version = replace(version, label=label, audience=AUDIENCES[label])
        if derived and auths:
            quoted = "&".join(f'"{name}"' for name in auths.split(","))
            version = replace(version, label=quoted, audience=holders_of(auths))
        self.versions.append(version)
        if version.fid not in self.current or version.second >= before.second:
            self.current[version.fid] = self.last[version.fid] = version
            self.news.append(version)
        return True

    def merge(self, version, auths):
        name = self.current[version.fid].name if version.fid in self.current else None
        return self.put(replace(version, name=name, note=version.name), auths)

    def delete(self, fid, auths):
        if fid in self.current and auths not in self.current[fid].audience:
            return False
        self.current.pop(fid, None)
        return True

    def clear(self, auths):
        if len(self.present(auths)) < len(self.current):
            return False
        self.current.clear()
        return True

    def present(self, auths):
        return shown(self.current.values(), auths)

    def at(self, second, auths):
        """Deletes and clears come years after every version's time."""
        in_order = sorted(self.versions, key=lambda each: each.second)
        return shown({each.fid: each for each in in_order if each.second <= second}.values(), auths)

    def history(self, auths):
        return shown(self.versions, auths)


def shown(versions, auths):
    return [each for each in versions if auths in each.audience]
