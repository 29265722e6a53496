"""The scale of a rating column. It is stated or known, and never the range that was observed."""

from affect_teleop.errors import UserError
from affect_teleop.models.target import INDEX_SCALE
from affect_teleop.settings import require, suggest
from affect_teleop.signals.formats.contents import blaming
from affect_teleop.signals.labels import STUDY_MANIFEST, Labels, Scale

_RATED_STATES = ("engagement", "anxiety", "boredom", "frustration", "anger")
# `demand` is no rating but a code: 0 is rest, 1 is a task, and 2 is a harder task.
_DEMAND_CODES = ({0, 1}, {0, 2}, {0, 1, 2})


def scale_of(labels: Labels, name: str, given: Scale | None, option: str) -> Scale:
    """`given` is what the user said with this option. All of the ratings must lie on the scale."""
    with blaming(labels.path):
        if name not in labels.columns:
            remedy = suggest(name, labels.columns) if labels.columns else "add one"
            raise UserError(f"it has no rating column {name}: {remedy}")
        ratings = {each.row: each.ratings[name] for each in labels.epochs if name in each.ratings}
        require(bool(ratings), f"no row has a rating of {name}: fill some in, or choose another")
        stated = labels.scales.get(name)
        if given and stated and given != stated:
            raise UserError(
                f"its heading gives {name} the scale {stated[0]:g}:{stated[1]:g}, but {option} "
                f"says {given[0]:g}:{given[1]:g}: mend the heading, or leave out {option}"
            )
        scale = given or stated or _known_scale(name, set(ratings.values()))
        if scale is None:
            raise UserError(
                f"nothing says on which scale {name} was rated: give its ends with {option} "
                f'LOW:HIGH, or in the column\'s heading, as in "{name} (0 to 10)"'
            )
        low, high = scale
        require(low < high, f"the scale of {name} is {low:g}:{high:g}: give the lower end first")
        for row, rating in ratings.items():
            require(
                low <= rating <= high,
                f"row {row}: {name} is {rating:g}, outside the scale {low:g}:{high:g}: "
                f"mend it, or state the right scale in the heading or with {option}",
            )
        return scale


def states_scale(labels: Labels, name: str) -> bool:
    """Whether the heading gives it, or the ratings are answers to our own questions."""
    is_our_study = labels.path.with_name(STUDY_MANIFEST).exists()
    return name in labels.scales or (is_our_study and name in _RATED_STATES)


def _known_scale(name: str, ratings: set[float]) -> Scale | None:
    """That of the columns which this package defines, where the column can be one of those."""
    if name == "demand" and ratings in _DEMAND_CODES:
        return 0.0, max(ratings)
    return INDEX_SCALE if name in _RATED_STATES else None
