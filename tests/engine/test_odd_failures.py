import asyncio

import pytest

from workbench.engine.faults import Faults
from workbench.engine.recorder import Recorder


def test_usage_too_large_to_add_up_is_unknown():
    recorder = Recorder()
    for _ in range(2):
        recorder.usage(cost_usd=1e308, input_tokens=3)
    assert recorder.total() == (None, 6, None)


def test_a_task_groups_error_is_recorded_by_its_cause(tmp_path):
    async def tool():
        raise ConnectionError("the tool is down")

    async def agent():
        async with asyncio.TaskGroup() as group:
            group.create_task(tool())

    with pytest.raises(ExceptionGroup) as raised:
        asyncio.run(agent())
    fault = Faults(tmp_path).of(raised.value)
    assert (fault.type, fault.message) == ("ConnectionError", "the tool is down")
