"""The board's API: sessions and cards in SQLite, and changes as server-sent events."""
import json
import os
import secrets
import sqlite3
import threading
from http.cookies import SimpleCookie
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

changed = threading.Condition()
db = sqlite3.connect(os.environ["BOARD_DB"], check_same_thread=False, isolation_level=None)
db.row_factory = sqlite3.Row
db.executescript("""
    create table if not exists sessions (token text primary key, name text);
    create table if not exists cards (id integer primary key, title text, author text, done integer default 0);
""")


def query(sql, *values):
    with changed:
        rows = [dict(row) for row in db.execute(sql, values)]
        if not sql.startswith("select"):
            changed.notify_all()
        return rows


class Handler(BaseHTTPRequestHandler):
    def answer(self, status, value=None, **headers):
        self.send_response(status)
        for name, text in headers.items():
            self.send_header(name.replace("_", "-"), text)
        self.end_headers()
        if value is not None:
            self.wfile.write(json.dumps(value).encode())

    def serve(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        token = SimpleCookie(self.headers.get("Cookie", "")).get("token")
        user = query("select name from sessions where token = ?", token and token.value)
        route = f"{self.command} {self.path}"
        if route == "GET /api/health":
            self.answer(200, "ok")
        elif route == "POST /api/session" and body.get("password") == "secret":
            token = secrets.token_hex()
            query("insert into sessions values (?, ?)", token, body["name"])
            self.answer(200, {"name": body["name"]}, Set_Cookie=f"token={token}; Path=/; HttpOnly")
        elif not user:
            self.answer(401)
        elif route == "GET /api/session":
            self.answer(200, user[0])
        elif route == "GET /api/cards":
            self.answer(200, query("select * from cards"))
        elif route == "POST /api/cards":
            self.answer(201, query("insert into cards (title, author) values (?, ?) returning id", body["title"], user[0]["name"])[0])
        elif route.startswith("PUT /api/cards/"):
            self.answer(200, query("update cards set done = ? where id = ?", body["done"], self.path.split("/")[-1]))
        elif route == "GET /api/changes":
            self.stream()
        else:
            self.answer(404)

    def stream(self):
        self.answer(200, Content_Type="text/event-stream")
        sent = None
        try:
            while True:
                with changed:
                    changed.wait_for(lambda: query("select * from cards") != sent)
                    sent = query("select * from cards")
                self.wfile.write(f"data: {json.dumps(sent)}\n\n".encode())
        except ConnectionError:
            pass

    do_GET = do_POST = do_PUT = serve


ThreadingHTTPServer.request_queue_size = 64
ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT_API"])), Handler).serve_forever()
