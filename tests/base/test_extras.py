import shlex
import sys

import pytest

from prao import ToolError
from prao.base.extras import extra


def test_a_missing_extra_is_installed_by_its_own_packages_into_this_python():
    with pytest.raises(ToolError) as error, extra("calendar"):
        raise ModuleNotFoundError(name="caldav")
    command = shlex.split(str(error.value).split("`")[1])
    assert sys.executable in command
    assert [word.partition("<")[0].partition(">")[0] for word in command[-2:]] == ["caldav", "icalendar"]
