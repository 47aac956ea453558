"""Baton as MCP tools."""
