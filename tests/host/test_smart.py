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


def attribute(number, name, raw, text=None):
    return {"id": number, "name": name, "value": 100, "raw": {"value": raw, "string": text or str(raw)}}


@pytest.mark.parametrize(
    ("one", "facts"),
    [
        (attribute(5, "Reallocated_Sector_Ct", 2000 << 32 | 3, "3 (2000 0)"), {"reallocated": 3}),
        (attribute(5, "Retired_Block_Count", 4), {"reallocated": 4}),
        (attribute(197, "Current_Pending_Sector", 8), {"pending": 8}),
        (attribute(197, "Not_In_Use", 8), {}),
        (attribute(198, "Offline_Uncorrectable", 2), {"uncorrectable": 2}),
        (attribute(198, "Uncorrectable_Sector_Ct", 81920, "0/81920"), {"uncorrectable": 0}),
        (attribute(198, "Host_Reads_GiB", 5120), {}),
        (attribute(199, "UDMA_CRC_Error_Count", 17, "0x000000000011"), {"link_errors": 17}),
        (attribute(199, "Host_Writes_GiB", 5120), {}),
        ({"id": 199, "name": "Write_Sectors_Tot_Ct", "raw": {"value": 5120, "string": "5120"}}, {}),
    ],
)
def test_only_what_counts_errors_is_taken_for_errors(one, facts):
    """The names and formats are those of smartctl's list of drives. The last has raw64, and so no value."""
    assert parse_smart({"ata_smart_attributes": {"table": [one]}}).facts() == facts


@pytest.mark.parametrize(
    "report",
    [
        7,
        {"temperature": 31, "smart_status": {"passed": "yes"}},
        {"ata_smart_attributes": {"table": [None, {}, {"id": 5, "name": []}, {"name": "SSD_Life_Left"}]}},
        {"endurance_used": {"current_percent": 10**400}, "power_on_time": {"hours": "many"}},
    ],
)
def test_an_answer_of_another_shape_tells_nothing(report):
    assert parse_smart(report).facts() == {}
