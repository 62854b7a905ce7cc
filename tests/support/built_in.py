"""Makes the built-in agents' code importable: `from tests.support.built_in.qa.bench import Bench`.

These are the modules that a Harness runs, so a test can patch them. A hyphen in a name becomes `_`.
"""

import sys

from prao.agent.loading.built_in import BUILT_IN
from prao.agent.loading.modules import import_tools

for agent in (BUILT_IN / "built-in.txt").read_text().split():
    package = import_tools(BUILT_IN / agent).__package__
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] == package:
            sys.modules[name.replace(package, f"{__name__}.{agent.replace('-', '_')}")] = module
