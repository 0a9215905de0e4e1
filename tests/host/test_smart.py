"""The field names are those of smartctl's JSON. Real answers of SATA and NVMe disks are tested in the guest."""

import pytest

from fsworkbench.host.smart import parse_smart


@pytest.mark.parametrize(
    ("report", "facts"),
    [
        ({"smartctl": {"exit_status": 2}}, {}),
        ({"smart_status": {"passed": False}, "temperature": {"current": 0}}, {"passed": False}),
        ({"scsi_percentage_used_endurance_indicator": 12}, {"wear": 0.12}),
        ({"nvme_smart_health_information_log": {"percentage_used": 130}}, {"wear": 1.3}),
        ({"ata_smart_attributes": {"table": [{"name": "Wear_Leveling_Count", "value": 93}]}}, {"wear": 0.07}),
        ({"ata_smart_attributes": {"table": [{"name": "Wear_Leveling_Count", "value": 253}]}}, {}),
    ],
)
def test_what_a_disk_does_not_tell_is_absent(report, facts):
    assert parse_smart(report).facts() == facts
