"""Which release of which package exports which symbol."""

from knowledge_base.catalogue.exports.export_index import (
    Export,
    ExportIndex,
    Presence,
    Sibling,
    State,
    TagExport,
    shipped_index,
)

__all__ = ["Export", "ExportIndex", "Presence", "Sibling", "State", "TagExport", "shipped_index"]
