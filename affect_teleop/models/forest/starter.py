from typing import Any  # MOVED: the whole file


def starter_for(data: Any, options: Any) -> Any:
    return options.learner.caveats(data, options)
