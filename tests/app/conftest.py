from app.fixtures import loaded, mcp_config, no_outside_settings, notes

__all__ = ["loaded", "mcp_config", "no_outside_settings", "notes"]
