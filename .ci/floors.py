"""Print the lowest version that is allowed of each requirement, as pins for pip."""

import itertools
import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text("utf-8"))["project"]
extras = project["optional-dependencies"]
for requirement in itertools.chain(project["dependencies"], *extras.values()):
    print(requirement.replace(">=", "=="))
