app:
  ports: [api]
  ready: [/src/main.jsx, /api/health]
  env:
    BOARD_DB: ${BELAY_DATA_DIR}/board.db
