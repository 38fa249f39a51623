package format1_test

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/caddyserver/certmagic"
	"github.com/google/go-cmp/cmp"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/format1"
	"github.com/caddywidgets/caddy-widgets/internal/store"
)

const (
	prefix = "widgets/default/"
	space  = "data/acme.notes/0/xobagdn4fpflumvjbpzoeb5ijkcw7rpq/"
)

// records are a storage plugin, by the name of each record.
type records struct {
	values map[string]string

	callsLeft  int   // before the outage, unless it is negative
	outage     error // what each call then returns
	listsAll   bool  // whatever the prefix
	listsFirst bool  // only the first page of keys
	listsFlat  bool  // only records, and no folders
}

func released(t testing.TB) *records {
	r, tree := &records{values: map[string]string{}, callsLeft: -1}, os.DirFS("../../integration/testdata/format-1/"+prefix)
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(tree, name)
		r.values[name] = string(data)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func (r records) clone() *records {
	r.values = maps.Clone(r.values)
	return &r
}

func (r *records) call() error {
	if r.callsLeft == 0 {
		return r.outage
	}
	r.callsLeft--
	return nil
}

func (r *records) Load(_ context.Context, key string) ([]byte, error) {
	if err := r.call(); err != nil {
		return nil, err
	}
	value, ok := r.values[strings.TrimPrefix(key, prefix)]
	if !ok {
		return nil, fs.ErrNotExist
	}
	return []byte(value), nil
}

// Delete takes one key, as in plugins that have no folders.
func (r *records) Delete(_ context.Context, key string) error {
	delete(r.values, strings.TrimPrefix(key, prefix))
	return r.call()
}

func (r *records) List(_ context.Context, folder string, recursive bool) (keys []string, _ error) {
	if recursive {
		return nil, errors.ErrUnsupported
	}
	if err := r.call(); err != nil {
		return nil, err
	}
	for name := range r.values {
		if r.listsAll {
			keys = append(keys, prefix+name, "widgets/other/"+name+"x")
		} else if strings.HasPrefix(prefix+name, folder+"/") {
			child, _, isFolder := strings.Cut(strings.TrimPrefix(prefix+name, folder+"/"), "/")
			if key := folder + "/" + child; !isFolder || !r.listsFlat && !slices.Contains(keys, key) {
				keys = append(keys, key)
			}
		}
	}
	if r.listsFirst {
		keys = keys[:min(len(keys), 100)]
	}
	return keys, nil
}

// imported is all that a target was given.
type imported struct {
	Events   int
	Copies   map[string]int // how many blobs each has
	State    approvals.Decided
	Sessions []approvals.Version
	Values   map[store.Space]map[string][]byte
	Messages int
}

func (i *imported) AddEvent(approvals.Event) error { i.Events++; return nil }

func (i *imported) AddCopy(p *approvals.Package, content approvals.Content) error {
	i.Copies[p.Copy] = 0
	for _, err := range content {
		if err != nil {
			return err
		}
		i.Copies[p.Copy]++
	}
	return nil
}

func (i *imported) SetState(state approvals.Decided, sessions []approvals.Version) error {
	i.State, i.Sessions = state, sessions
	return nil
}

func (i *imported) AddSpace(space store.Space, values map[string][]byte, sent []time.Time) error {
	i.Values[space] = values
	i.Messages += len(sent)
	return nil
}

func (r *records) read() (*imported, error) { return importFrom(r) }

func importFrom(storage format1.Storage) (*imported, error) {
	target := &imported{Copies: map[string]int{}, Values: map[store.Space]map[string][]byte{}}
	return target, format1.Source{Storage: storage, Name: "default"}.Import(context.Background(), target)
}

// repack writes each zip again, with other names for its entries and with more entries.
func (r *records) repack(t *testing.T, rename func(string) string, more ...string) {
	for name, value := range r.values {
		if path.Ext(name) != ".zip" {
			continue
		}
		from, err := zip.NewReader(strings.NewReader(value), int64(len(value)))
		var out bytes.Buffer
		to := zip.NewWriter(&out)
		for _, file := range from.File {
			file.Name = rename(path.Base(file.Name))
			err = errors.Join(err, to.Copy(file))
		}
		for _, entry := range more {
			_, failed := to.Create(entry)
			err = errors.Join(err, failed)
		}
		if err := errors.Join(err, to.Close()); err != nil {
			t.Fatal(err)
		}
		r.values[name] = out.String()
	}
}

func TestWhatAnOrdinaryLifeLeavesBehindChangesNothing(t *testing.T) {
	base := released(t)
	want, err := base.read()
	notes := want.Values[store.Space{Widget: "acme.notes", Owner: store.OwnerOf("u1")}]
	if err != nil || want.Events != 129 || len(want.Copies) != 9 || len(want.Values) != 3 || len(notes) != 3 || want.Messages != 1 || len(want.Sessions) != 1 {
		t.Fatalf("got %+v, %v", want, err)
	}
	for name, change := range map[string]func(*records){
		"a plugin that lists every key": func(r *records) { r.listsAll = true },
		"no checkpoint":                 func(r *records) { delete(r.values, "checkpoint.json") },
		"a kill before the receipt":     func(r *records) { delete(r.values, "receipts/000000000129.json") },
		"temporary files": func(r *records) {
			for _, folder := range []string{"log/", "receipts/", "packages/", "sessions/", space, space + "items/"} {
				r.values[folder+"123456"] = ""
			}
		},
		"data of a removed widget": func(r *records) {
			r.values[strings.Replace(space, "acme.notes", "globex.again", 1)+"head.json"] = "{"
		},
		"an item that the head has deleted": func(r *records) {
			totals, _, _ := strings.Cut(r.values[space+"head.json"], `"last":`)
			r.values[space+"items/k-nrqxg5a"] = `{"format":1,"key":"last","value":true}`
			r.values[space+"items/k-me"] = `{"format":1,"key":"a","value":1}`
			r.values[space+"head.json"] = totals + `"last":{"format":1,"key":"a"}}`
		},
		"Finder's zips": func(r *records) {
			r.repack(t, func(name string) string { return "My widget/" + name }, "My widget/", "__MACOSX/My widget/._index.html")
		},
		"bsdtar's zips": func(r *records) { r.repack(t, func(name string) string { return "./" + name }, "./") },
	} {
		r := base.clone()
		change(r)
		got, err := r.read()
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Errorf("with %s: %v\n%s", name, err, diff)
		}
	}
}

func TestALinkedFolderIsFollowed(t *testing.T) {
	want, err := released(t).read()
	files := &certmagic.FileStorage{Path: t.TempDir()}
	if err := errors.Join(err, os.CopyFS(files.Path, os.DirFS("../../integration/testdata/format-1"))); err != nil {
		t.Fatal(err)
	}
	for _, folder := range []string{space + "items", space, "data/acme.notes/0", "data/acme.notes", "data", "sessions", "log", ""} {
		link, target := files.Filename(prefix+folder), filepath.Join(t.TempDir(), "moved")
		if err := errors.Join(os.Rename(link, target+".away"), os.Symlink(target, link)); err != nil {
			t.Fatal(err)
		}
		if _, err := importFrom(files); err == nil {
			t.Errorf("with %q a link to nothing, the import succeeded", folder)
		}
		if err := os.Rename(target+".away", target); err != nil {
			t.Fatal(err)
		}
		got, err := importFrom(files)
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Fatalf("with %q a link: %v\n%s", folder, err, diff)
		}
	}
}

func TestADamagedSourceIsRefusedByName(t *testing.T) {
	base := released(t)
	zips := slices.DeleteFunc(slices.Sorted(maps.Keys(base.values)), func(name string) bool { return path.Ext(name) != ".zip" })
	const item = space + "items/k-jpb2i43ff4yq"
	for _, c := range []struct {
		gone           []string
		edited, as, by string
		cause          string
	}{
		{gone: []string{"log/000000000001.json"}, cause: "000001.json is missing"},
		{gone: []string{"log/000000000129.json"}, cause: "000129.json is missing"},
		{gone: []string{"log/000000000050.json", "receipts/000000000050.json", "checkpoint.json"}, cause: "000050.json is missing"},
		{gone: []string{"log/000000000128.json", "receipts/000000000128.json", "log/000000000129.json", "receipts/000000000129.json"}, cause: "000128.json is missing"},
		{edited: "log/000000000010.json", as: "reviewer", by: "stranger", cause: "000010.json is damaged"},
		{edited: "log/000000000129.json", as: "revoke", by: "enable", cause: "000129.json is damaged"},
		{edited: "log/000000000129.json", as: "{", by: "", cause: "000129.json is damaged"},
		{gone: zips[:1], cause: zips[0] + " is missing"},
		{edited: zips[0], as: base.values[zips[0]], by: base.values[zips[1]], cause: zips[0] + " is damaged"},
		{gone: []string{item}, cause: "has 2 keys, but its head.json counts 3"},
		{edited: item, as: "}", by: "", cause: item + " is damaged"},
		{gone: []string{space + "head.json"}, cause: "head.json is missing"},
	} {
		r := base.clone()
		for _, name := range c.gone {
			delete(r.values, name)
		}
		if c.edited != "" {
			r.values[c.edited] = strings.Replace(r.values[c.edited], c.as, c.by, 1)
		}
		if _, err := r.read(); !errors.Is(err, approvals.ErrUnreadable) || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("got %v, want %q in it", err, c.cause)
		}
	}
}

func TestAnOutageIsNeverTakenForTheEnd(t *testing.T) {
	base := released(t)
	if _, err := base.read(); err != nil {
		t.Fatal(err)
	}
	calls := -1 - base.callsLeft
	for call := range calls {
		if call > 2 && call < 128 { // the middle of the log is all alike
			continue
		}
		for _, outage := range []error{fs.ErrNotExist, os.ErrDeadlineExceeded} {
			r := base.clone()
			r.callsLeft, r.outage = call, outage
			if _, err := r.read(); err == nil {
				t.Errorf("with %q from call %d of %d, the import succeeded", outage, call, calls)
			}
		}
	}
	base.listsFirst = true
	if _, err := base.read(); err == nil {
		t.Error("the import believed a list that is cut short")
	}
	base.listsFirst, base.listsFlat = false, true
	if _, err := base.read(); err == nil {
		t.Error("the import believed a list that has no folders")
	}
}

func FuzzARecordIsUsableOrRefused(f *testing.F) {
	base := released(f)
	delete(base.values, "receipts/000000000129.json") // or no other last entry would get far
	names := []string{"log/000000000129.json", "checkpoint.json", space + "head.json", space + "messages.json", space + "items/k-jpb2i43ff4yq", "packages/1798785027-vkqenzigcus2ilggdtdbpynkdd.zip"}
	for i, name := range names {
		f.Add(uint(i), base.values[name])
	}
	f.Fuzz(func(t *testing.T, which uint, value string) {
		r := base.clone()
		r.values[names[which%uint(len(names))]] = value
		got, err := r.read()
		if err != nil {
			return
		}
		for id, record := range got.State.Records {
			if err := record.Check(id); err != nil || slices.ContainsFunc(record.Kept(), func(p *approvals.Package) bool { return got.Copies[p.Copy] == 0 }) {
				t.Fatalf("%s is imported as %+v, %v", id, record, err)
			}
		}
	})
}

func TestEraseDeletesOneUsersRecordsKeyByKey(t *testing.T) {
	const own = "/xobagdn4fpflumvjbpzoeb5ijkcw7rpq/"
	r := released(t)
	want := maps.Clone(r.values)
	maps.DeleteFunc(want, func(name, _ string) bool { return strings.Contains(name, own) && strings.HasPrefix(name, "data/acme.") })
	if len(want) == len(r.values) {
		t.Fatal("the user has no records")
	}
	ofAcme := func(id approvals.ID) bool { return id.Publisher() == "acme" }
	if err := (format1.Source{Storage: r, Name: "default"}).Erase(t.Context(), store.OwnerOf("u1"), ofAcme); err != nil || !maps.Equal(r.values, want) {
		t.Errorf("%d records are left, want %d: %v", len(r.values), len(want), err)
	}
}
