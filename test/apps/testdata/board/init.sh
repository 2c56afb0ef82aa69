python3 api.py &
exec node node_modules/vite/bin/vite.js --configLoader native
