//! MCP servers as sources, and `serve`.
