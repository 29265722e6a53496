"""Derive the anagram game's word lists from SCOWL, as Debian's package `scowl` installs it.

    python scripts/make_word_lists.py [ROOT]

ROOT is / unless the package was unpacked elsewhere.
"""

import gzip
import re
import shutil
import sys
from pathlib import Path

OUTPUT = Path(__file__).parents[1] / "affect_teleop" / "study" / "wordlists"
PLAYABLE = re.compile("[a-z]{3,8}")
COMMON_SIZE, LARGE_SIZE = 20, 80  # SCOWL's sizes: everyday words, and those of word games

# No puzzle contains one of the stems, or can be rearranged into one of the words.
UNWELCOME_STEMS = re.compile(
    "abort|abus|assault|bastard|bitch|bloody|bomb|breast|^bugger|cancer|corpse|crippl|damn|death"
    "|disease|drug|drunk|erotic|fascis|fuck|funeral|genocid|heroin$|idiot|insane|^kill|lesbian"
    "|lunatic|moron$|murder|naked|nazi|nude|piss|porn|pregnan|raci[as]|retard|sex|shit|slave"
    "|stupid|suicid|terror|tortur|victim|violen|virgin|vomit|wank|whore"
)
UNWELCOME_WORDS = """
    anal anus arse ass bigot bum butt cock coon crap cum cums cunt dead dick die dumb dyke fag fart
    fat gay god gun hate hell homo jew kike lust negro nigger pee penis poo prick pussy queer rape
    rapist screw scum semen shit slag slut sod sperm spic suck tit tits turd twat ugly wog wop
"""
ODDITIES = {"hes", "ken", "pends", "ups", "wive"}  # SCOWL wrongly counts these as common


def read_words(folder: Path, spellings: tuple[str, ...], size: int) -> set[str]:
    """The playable words of SCOWL's lists of these spellings, up to this size."""
    words = set()
    for spelling in spellings:
        for path in folder.glob(f"{spelling}-words.*"):
            if int(path.suffix[1:]) <= size:
                words.update(filter(PLAYABLE.fullmatch, path.read_text("utf-8").split()))
    return words


def is_inflected(word: str, words: set[str]) -> bool:
    """Whether the word is a plural or a tense of another, which would make a dull puzzle."""
    for ending in ("s", "es", "ed", "ing", "ies", "ied", "est"):
        stem = word.removesuffix(ending)
        stems = {stem, f"{stem}e", f"{stem}y", stem[:-1]} if ending != "s" else {stem}
        if stem != word and len(stem) > 2 and stems & words:
            return True
    return False


def main(root: Path) -> None:
    """Write the list of puzzles, the dictionary of answers, and SCOWL's notice."""
    folder = root / "usr/share/dict/scowl"
    common = read_words(folder, ("english",), COMMON_SIZE)  # spelt alike everywhere
    large = read_words(folder, ("english", "american", "british", "variant_1"), LARGE_SIZE)
    if not common:
        sys.exit(f"there are no word lists in {folder}: apt install scowl")
    unwelcome = {"".join(sorted(word)) for word in UNWELCOME_WORDS.split()}
    puzzles = {
        word
        for word in common - ODDITIES
        if not is_inflected(word, common)
        and not UNWELCOME_STEMS.search(word)
        and "".join(sorted(word)) not in unwelcome
    }
    for name, words in (("puzzles", puzzles), ("dictionary", large)):
        text = "".join(f"{word}\n" for word in sorted(words))
        (OUTPUT / f"{name}.txt.gz").write_bytes(gzip.compress(text.encode(), mtime=0))
        print(f"{name}: {len(words)} words")
    shutil.copyfile(root / "usr/share/doc/scowl/copyright", OUTPUT / "COPYRIGHT.txt")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "/"))
