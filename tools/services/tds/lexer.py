"""The words of T-SQL, and a cursor over them."""

import re
from collections.abc import Callable
from typing import NamedTuple

from tools.services.tds.errors import SqlError

RESERVED = frozenset(
    """ADD ALL ALTER AND ANY AS ASC BEGIN BETWEEN BREAK BULK BY CASCADE CASE CHECK CLUSTERED COLLATE COLUMN COMMIT
    CONSTRAINT CONTINUE CREATE CROSS CURRENT DATABASE DBCC DECLARE DEFAULT DELETE DENY DESC DISTINCT DOUBLE DROP ELSE
    END ESCAPE EXCEPT EXEC EXECUTE EXISTS FETCH FILE FOR FOREIGN FROM FULL FUNCTION GRANT GROUP HAVING IDENTITY IF IN
    INDEX INNER INSERT INTERSECT INTO IS JOIN KEY KILL LEFT LIKE MERGE NOCHECK NONCLUSTERED NOT NULL OF OFF ON OPEN
    OPTION OR ORDER OUTER OVER PERCENT PLAN PRIMARY PRINT PROCEDURE PUBLIC RAISERROR READ REFERENCES RETURN RIGHT
    ROLLBACK ROWCOUNT RULE SAVE SCHEMA SELECT SET TABLE TABLESAMPLE THEN TO TOP TRAN TRANSACTION TRIGGER TRUNCATE UNION
    UNIQUE UPDATE USE USER VALUES VIEW WAITFOR WHEN WHERE WHILE WITH""".split()  # noqa: SIM905
)
_TOKEN = re.compile(
    r"""\s+ | --[^\n]* | (?P<comment>/\*) | (?P<string>[Nn]?'[^']*(?:''[^']*)*') | (?P<bytes>0[xX][0-9a-fA-F]*)
    | (?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?) | (?P<variable>@[\w@#$]+) | (?P<word>[\w#][\w@#$]*)
    | (?P<quoted>\[(?:[^]]|]])*] | "(?:[^"]|"")*") | (?P<symbol><> | != | <= | >= | \+= | :: | [-+*/%&|^~=<>(),.;])""",
    re.VERBOSE,
)
_COMMENT_MARK = re.compile(r"/\*|\*/")


class Token(NamedTuple):
    kind: str
    text: str
    start: int

    @property
    def key(self) -> str:
        return self.text.upper() if self.kind in ("word", "symbol") else ""


def syntax_error(near: str) -> SqlError:
    return SqlError(102, f"Incorrect syntax near '{near}'.", 15)


class Cursor:
    def __init__(self, source: str) -> None:
        self.source = source
        self.tokens: list[Token] = []
        self.at = 0
        place = 0
        while place < len(source):
            if not (found := _TOKEN.match(source, place)):
                raise syntax_error(source[place : place + 20])
            place = found.end()
            if found.lastgroup == "comment":
                place = self._end_of_comment(place)
            elif found.lastgroup:
                self.tokens.append(Token(found.lastgroup, found[0], found.start()))
        self.tokens.append(Token("end", "", len(source)))

    def _end_of_comment(self, place: int) -> int:
        depth = 1
        for mark in _COMMENT_MARK.finditer(self.source, place):
            depth += 1 if mark[0] == "/*" else -1
            if depth == 0:
                return mark.end()
        raise SqlError(113, "Missing end comment mark '*/'.", 15)

    def peek(self, ahead: int = 0) -> Token:
        return self.tokens[min(self.at + ahead, len(self.tokens) - 1)]

    def next(self) -> Token:
        if self.peek().kind == "end":
            raise self.error()
        self.at += 1
        return self.tokens[self.at - 1]

    def error(self) -> SqlError:
        return syntax_error(self.peek().text or self.tokens[self.at - 1].text)

    def sees(self, *phrases: str) -> str:
        """The first of these that comes next, or nothing."""
        for phrase in phrases:
            if all(self.peek(ahead).key == word for ahead, word in enumerate(phrase.split())):
                return phrase
        return ""

    def take(self, *phrases: str) -> str:
        phrase = self.sees(*phrases)
        self.at += len(phrase.split())
        return phrase

    def need(self, *phrases: str) -> str:
        if phrase := self.take(*phrases):
            return phrase
        raise self.error()

    def sees_name(self) -> bool:
        return self.peek().kind == "quoted" or (self.peek().kind == "word" and self.peek().key not in RESERVED)

    def name(self) -> str:
        if not self.sees_name():
            raise self.error()
        kind, text, _ = self.next()
        name = text[1:-1].replace(text[-1] * 2, text[-1]) if kind == "quoted" else text
        if not 0 < len(name) <= 128:
            raise SqlError(103, f"The identifier '{name[:128]}' is empty or too long. Maximum length is 128.", 15)
        return name

    def dotted_name(self) -> tuple[str, ...]:
        parts = [self.name()]
        while not self.sees(". *") and self.take("."):
            parts.append("" if self.sees(".") else self.name())
        return tuple(parts)

    def integer(self) -> int:
        sign = self.take("-")
        if not self.peek().text.isdigit():
            raise self.error()
        return int(sign + self.next().text)

    def several[T](self, read: Callable[[], T]) -> list[T]:
        items = [read()]
        while self.take(","):
            items.append(read())
        return items

    def enclosed[T](self, read: Callable[[], T]) -> T:
        self.need("(")
        inside = read()
        self.need(")")
        return inside

    def listed[T](self, read: Callable[[], T]) -> list[T]:
        return self.enclosed(lambda: self.several(read))

    def text_since(self, at: int) -> str:
        return self.source[self.tokens[at].start : self.peek().start].strip()


def split_name(text: str) -> tuple[str, ...]:
    """The parts of a name that is given as a string, where blanks and reserved words need no brackets."""
    part = r"""\[(?:[^]]|]])*]|"(?:[^"]|"")*"|[^.["]*"""
    if not re.fullmatch(rf"(?:{part})(?:\.(?:{part})){{0,3}}", text):
        return ()
    parts = re.findall(rf"\.({part})", "." + text)
    return tuple(each[1:-1].replace(each[-1] * 2, each[-1]) if each[:1] in ("[", '"') else each for each in parts)
