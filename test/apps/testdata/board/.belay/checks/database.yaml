- use: {flow: sign-in, with: {user: ada}}
- http: {url: /api/cards, json: {title: "sweep ${unique}"}, status: 201, save: {id: id}}
- http: {method: PUT, url: "/api/cards/${id}", json: {done: true}}
- run:
    command: python3 -c 'import sqlite3, sys; print(*sqlite3.connect(sys.argv[1]).execute("select title from cards where id = ${id}"))' "$BOARD_DB"
    contains: "sweep ${unique}"
- restart: app
- goto: /
- expect: {role: checkbox, within: {role: listitem, text: "sweep ${unique}"}, checked: true}
