"""The rows of an xlsx file."""

from collections.abc import Iterator
from pathlib import Path

from workbench.project.files import check_table_size, open_archive
from workbench.records.errors import UsageError
from workbench.records.jsontext import Json


def workbook_rows(path: Path) -> tuple[Iterator[tuple[int, list[Json]]], tuple[str, ...]]:
    """Each row of the longest visible sheet that is not blank, after its number; and notes on the choice of sheet."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    with open_archive(path) as archive:
        # This reads no more than each part's stated size, so a part that understates it fails here.
        if damaged := archive.testzip():
            raise UsageError(f"{path} is damaged in {damaged}. Save it again.")
    try:
        with CalamineWorkbook.from_path(path) as book:
            names = [each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
            sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
            sheet = max(sheets, key=lambda each: (each.width > 1, each.height))
            check_table_size(path, sheet.height, sheet.width)
            grid = sheet.to_python()
    except (CalamineError, ValueError, OverflowError) as error:
        raise UsageError(f"{path} cannot be read as a workbook ({error}). Save it again, or as CSV.") from error
    numbered = enumerate(grid, (sheet.start or (0, 0))[0] + 1)
    rows = ((number, list(map(_cell, row))) for number, row in numbered if any(str(cell).strip() for cell in row))
    return rows, (f"Of {len(names)} sheets, read the longest: {sheet.name}.",) if len(names) > 1 else ()


def _cell(cell: object) -> Json:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15:
        return int(cell)
    return cell if isinstance(cell, str | int | float) else str(cell)
