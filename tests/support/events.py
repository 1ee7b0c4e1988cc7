"""Reads an event stream of the server."""

import json


class Events:
    def __init__(self, server, last_id=None, name="ships", token=None, **params):
        headers = {"Last-Event-ID": last_id, "Authorization": token and f"Bearer {token}"}
        path = f"/collections/{name}/stream"
        self.response = server.session.get(
            server.url + path, params=params, headers=headers, stream=True, timeout=60
        )
        assert self.response.headers["Content-Type"] == "text/event-stream", self.response.text
        self.lines = self.response.iter_lines(chunk_size=None)
        self.last_id = last_id

    def next(self):
        fields = {}
        for line in self.lines:
            if not line and "data" in fields:
                self.last_id = fields.get("id", self.last_id)
                return fields["event"], json.loads(fields["data"])
            name, _, value = line.decode().partition(":")
            fields[name] = value.strip()
        return None

    def snapshot(self, reason="start"):
        assert self.next() == ("snapshot", {"reason": reason})
        features = {}
        while (event := self.next())[0] == "feature":
            features[event[1]["id"]] = event[1]
        assert event == ("ready", {"features": len(features)})
        return features
