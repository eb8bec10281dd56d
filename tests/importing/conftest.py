import pytest
from harness.importing import import_text

from envgen.runtime.base.errors import InputError


@pytest.fixture
def imported(tmp_path):
    return lambda text, **options: import_text(text, tmp_path, **options)


@pytest.fixture
def refusal(imported):
    def message(text):
        with pytest.raises(InputError) as error:
            imported(text)
        return str(error.value)

    return message
