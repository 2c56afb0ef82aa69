package apps

import (
	"cmp"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"belay/test/harness"
	"belay/test/internal/apptest"
)

// TestMain doubles as the server of testdata/pantry, whose init.sh starts this binary.
func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == "serve-pantry" {
		log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), newPantry()))
	}
	harness.Main(m)
}

func pantryProject(t *testing.T) *apptest.Project {
	t.Helper()
	self, err := os.Executable()
	apptest.Must(t, err)
	p := apptest.NewProject(t, "testdata/pantry")
	p.Write("init.sh", fmt.Sprintf("exec '%s' serve-pantry\n", self))
	p.Write(".belay/config.yaml", fmt.Sprintf("allow: {read: [%q]}\n", self))
	return p
}

type item struct {
	ID     int    `json:"id"`
	Title  string `json:"title"`
	Bought bool   `json:"bought"`
}

// pantry is a shopping list for each household. A visitor who has been to
// /fault/NAME gets the app with that fault in it.
type pantry struct {
	mutex   sync.Mutex
	lists   map[string][]item
	changed chan struct{} // closed and replaced on each change
	file    string
}

func newPantry() http.Handler {
	p := &pantry{lists: map[string][]item{}, changed: make(chan struct{}), file: filepath.Join(os.Getenv("BELAY_DATA_DIR"), "lists.json")}
	if data, err := os.ReadFile(p.file); err == nil {
		_ = json.Unmarshal(data, &p.lists)
	}
	mux := http.NewServeMux()
	mux.HandleFunc("/", servePage)
	mux.HandleFunc("/fault/{name}", func(w http.ResponseWriter, r *http.Request) {
		http.SetCookie(w, &http.Cookie{Name: "fault", Value: r.PathValue("name"), Path: "/"})
	})
	mux.HandleFunc("POST /api/session", signIn)
	mux.HandleFunc("/api/items", p.items)
	mux.HandleFunc("/api/export", p.export)
	mux.HandleFunc("/api/changes", p.changes)
	return mux
}

func cookie(r *http.Request, name string) string {
	if c, err := r.Cookie(name); err == nil {
		return c.Value
	}
	return ""
}

func servePage(w http.ResponseWriter, r *http.Request) {
	name := path.Base(r.URL.Path)
	if path.Ext(name) == "" {
		name = "index.html"
	}
	text, err := os.ReadFile(filepath.Join("public", name))
	if err != nil || cookie(r, "fault") == "page-gone" && r.URL.Path == "/about" {
		http.NotFound(w, r)
		return
	}
	if f := faults[cookie(r, "fault")]; f.right != "" {
		text = []byte(strings.Replace(string(text), f.right, f.wrong, 1))
	}
	http.ServeContent(w, r, name, time.Time{}, strings.NewReader(string(text)))
}

func signIn(w http.ResponseWriter, r *http.Request) {
	var form struct{ Household, Password string }
	if json.NewDecoder(r.Body).Decode(&form) != nil || form.Password != "secret" && cookie(r, "fault") != "any-password" {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	http.SetCookie(w, &http.Cookie{Name: "household", Value: form.Household, Path: "/"})
	_, _ = fmt.Fprint(w, "{}")
}

func (p *pantry) items(w http.ResponseWriter, r *http.Request) {
	household, fault := cookie(r, "household"), cookie(r, "fault")
	if household == "" && fault != "open-api" {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	if fault == "slow-leak" {
		household = "a" + household[1:]
		time.Sleep(150 * time.Millisecond) // long after the empty page has loaded
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	list := append([]item{}, p.lists[household]...)
	var answer any = &list
	switch r.Method {
	case http.MethodPost:
		added := item{ID: len(list) + 1}
		_ = json.NewDecoder(r.Body).Decode(&added)
		list, answer = append(list, added), added
		w.WriteHeader(cmp.Or(map[string]int{"wrong-status": http.StatusOK}[fault], http.StatusCreated))
	case http.MethodPut:
		_ = json.NewDecoder(r.Body).Decode(&list)
	}
	if r.Method != http.MethodGet {
		p.lists[household] = list
		if data, err := json.Marshal(p.lists); err == nil && fault != "only-in-memory" {
			_ = os.WriteFile(p.file, data, 0o600)
		}
		close(p.changed)
		p.changed = make(chan struct{})
	}
	_ = json.NewEncoder(w).Encode(answer)
}

func (p *pantry) export(w http.ResponseWriter, r *http.Request) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for i, item := range p.lists[cookie(r, "household")] {
		if i > 0 || cookie(r, "fault") != "export-skips-a-row" {
			_, _ = fmt.Fprintln(w, item.Title)
		}
	}
}

// changes sends an event whenever the household's list is not as it last was.
func (p *pantry) changes(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/event-stream")
	for last := ""; ; {
		p.mutex.Lock()
		now, changed := fmt.Sprint(p.lists[cookie(r, "household")]), p.changed
		p.mutex.Unlock()
		if now != last {
			_, _ = fmt.Fprint(w, "data: changed\n\n")
			_ = http.NewResponseController(w).Flush()
		}
		last = now
		select {
		case <-changed:
		case <-r.Context().Done():
			return
		}
	}
}
