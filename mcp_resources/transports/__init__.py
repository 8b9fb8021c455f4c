"""HTTP, websocket and stdio. Each passes messages between a client and the dispatcher."""
