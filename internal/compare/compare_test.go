package compare

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
)

type files map[string]string

func (f files) version() Version {
	v := Version{Read: func(path string) (string, error) { return f[path], nil }}
	for name, text := range f {
		kind := map[string]string{".js": "text/javascript", ".html": "text/html"}[path.Ext(name)]
		v.Files = append(v.Files, File{Path: name, Size: int64(len(text)), Digest: sha256.Sum256([]byte(text)), Type: kind})
	}
	return v
}

func compareFiles(t testing.TB, before, after files, only string) (Addresses, map[string]Change) {
	t.Helper()
	addresses, list, err := Versions(before.version(), after.version(), only)
	if err != nil {
		t.Fatal(err)
	}
	changes := map[string]Change{}
	for _, change := range list {
		changes[change.Path] = change
	}
	return addresses, changes
}

// apply makes the new text from the old one, and checks what each edit says of its place.
func apply(t testing.TB, was string, pieces *Pieces) string {
	t.Helper()
	if pieces.Variables != nil {
		was = readScript(was).renamed(pieces.Variables).source()
	}
	var is strings.Builder
	copied, oldLine, newLine := 0, 1, 1
	for _, e := range pieces.Edits {
		kept := was[copied:e.Offset]
		oldLine, newLine = oldLine+strings.Count(kept, "\n"), newLine+strings.Count(kept, "\n")
		if !strings.HasSuffix(kept, e.Before) || !strings.HasPrefix(was[e.Offset:], e.Removed+e.After) || e.OldLine != oldLine || e.NewLine != newLine {
			t.Fatalf("%+v is not what stands in line %d of %.200q", e, oldLine, was)
		}
		is.WriteString(kept + e.Added)
		copied, oldLine, newLine = e.Offset+len(e.Removed), oldLine+strings.Count(e.Removed, "\n"), newLine+strings.Count(e.Added, "\n")
	}
	return is.String() + was[copied:]
}

// applyUnified does what the patch command does.
func applyUnified(t testing.TB, was, diff string) string {
	t.Helper()
	var is strings.Builder
	old, copied := slices.Collect(strings.Lines(was)), 0
	lines := slices.Collect(strings.Lines(diff))
	for i := 2; i < len(lines); i++ {
		sign, text := lines[i][0], lines[i][1:]
		if i+1 < len(lines) && lines[i+1][0] == '\\' {
			text = strings.TrimSuffix(text, "\n")
		}
		var start int
		if _, err := fmt.Sscanf(lines[i], "@@ -%d", &start); err == nil && start > 0 {
			is.WriteString(strings.Join(old[copied:start-1], ""))
			copied = start - 1
		}
		if sign == ' ' || sign == '-' {
			if copied++; old[copied-1] != text {
				t.Fatalf("line %d is %q, and the diff says %q", copied, old[copied-1], text)
			}
		}
		if sign == ' ' || sign == '+' {
			is.WriteString(text)
		}
	}
	return is.String() + strings.Join(old[copied:], "")
}

// wantNothingHidden makes the new version from the old one and the changes alone.
func wantNothingHidden(t testing.TB, before, after files) map[string]Change {
	t.Helper()
	_, changes := compareFiles(t, before, after, "")
	made := files{}
	for name, text := range before {
		made[name] = text
	}
	for name, c := range changes {
		switch {
		case c.Status == "removed":
			delete(made, name)
			if c.RenamedTo != "" && changes[c.RenamedTo].RenamedFrom != name {
				t.Fatalf("%s is said to be renamed to %s, which does not say so", name, c.RenamedTo)
			}
		case c.Pieces != nil && c.RenamedFrom != "":
			made[name] = apply(t, before[c.RenamedFrom], c.Pieces)
		case c.Pieces != nil:
			made[name] = apply(t, before[name], c.Pieces)
		default:
			made[name] = applyUnified(t, before[name], c.Diff)
		}
	}
	for name, text := range after {
		if got, ok := made[name]; !ok || got != text || len(made) != len(after) {
			t.Fatalf("the changes do not give %s, or give other files too: %.300v", name, changes[name])
		}
	}
	return changes
}

// minified returns a script whose variables have the names that name gives them.
func minified(seed uint64, functions int, name func(int) string) string {
	random := rand.New(rand.NewPCG(seed, 0))
	var text strings.Builder
	for i := range functions {
		fmt.Fprintf(&text, `function %s(e){return e.a?%s({b:e/2},"a b é%d"):/["a]/.test(%s.field%x)}`,
			name(i), name(random.IntN(functions)), random.Int(), name(random.IntN(functions)), random.Int())
	}
	return text.String()
}

func shortName(i int) string { return string([]rune{'A' + rune(i/26%26), 'a' + rune(i%26)}) }

func TestTheOldVersionAndItsChangesGiveTheNewOne(t *testing.T) {
	var withPieces, withVariables, withLines int
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 1))
		before, after := files{}, files{}
		for i := range 1 + random.IntN(4) {
			size, shift, content := random.IntN(80), random.IntN(2), random.Uint64N(3)
			was, is := minified(content, size, shortName), minified(content, size, func(i int) string { return shortName(i + shift) })
			for range random.IntN(1 + random.IntN(6)) {
				at, from := random.IntN(len(is)+1), random.IntN(len(is)+1)
				inserted := []string{"", "x", "\n", "\r\n", "\x00", "\xc3", "`", "/*", "→", is[from:min(len(is), from+300)]}[random.IntN(10)]
				is = is[:at] + inserted + is[min(len(is), at+random.IntN(2)*random.IntN(200)):]
			}
			if random.IntN(4) == 0 {
				was, is = strings.ReplaceAll(was, "}f", "}\nf"), strings.ReplaceAll(is, "}f", "}\nf")
			}
			before[fmt.Sprintf("%d-0000000%d.js", i, random.IntN(2))] = was
			after[fmt.Sprintf("%d-0000000%d.js", random.IntN(4), random.IntN(2))] = is
		}
		for _, c := range wantNothingHidden(t, before, after) {
			switch {
			case c.Pieces != nil && c.Pieces.Variables != nil:
				withVariables++
			case c.Pieces != nil:
				withPieces++
			case c.Diff != "":
				withLines++
			}
		}
	}
	if min(withPieces, withVariables, withLines) < 20 {
		t.Errorf("too few of some kind were tried: %d with pieces, %d with variables, %d with lines", withPieces, withVariables, withLines)
	}
}

func FuzzNothingIsHidden(f *testing.F) {
	f.Add("a\nb\n", "a\nc")
	f.Add(`x="https://a.test/é"`, `x='//b.test/è'`)
	f.Add(minified(1, 20, shortName), minified(1, 20, shiftedName))
	f.Fuzz(func(t *testing.T, was, is string) {
		if got := readScript(was).source(); got != was {
			t.Fatalf("%q was read as %q", was, got)
		}
		changes := wantNothingHidden(t, files{"a-00000000.js": was, "b.js": is}, files{"a-11111111.js": is, "b.js": was})
		if pieces := changes["a-11111111.js"].Pieces; pieces != nil && utf8.ValidString(was) && utf8.ValidString(is) {
			for _, e := range pieces.Edits {
				if !utf8.ValidString(strings.Join([]string{e.Before, e.Removed, e.Added, e.After}, " ")) {
					t.Fatalf("%+v cuts a character in two", e)
				}
			}
		}
	})
}

func edited(pieces *Pieces) (list []string) {
	for _, e := range pieces.Edits {
		list = append(list, e.Removed+" => "+e.Added+map[bool]string{true: " (variables)"}[e.OnlyVariables])
	}
	return list
}

func TestARenamingHidesNoOtherChange(t *testing.T) {
	const ending = `;if(Aa)start("Ab",Ab.Ac,{Ad:1});window.onload=function(){return new Map(Ae)};window.onerror=Af;Af(1,2,3)`
	shifted := minified(1, 300, shiftedName)
	for what, c := range map[string]struct {
		ending string
		want   []string
	}{
		"nothing else":         {`;if(Ab)start("Ab",Ac.Ac,{Ad:1});window.onload=function(){return new Map(Af)};window.onerror=Ag;Ag(1,2,3)`, nil},
		"another variable":     {`;if(Ag)start("Ab",Ac.Ac,{Ad:1});window.onload=function(){return new Map(Af)};window.onerror=Ag;Ag(1,2,3)`, []string{"Ab => Ag (variables)"}},
		"a name that was left": {`;if(Aa)start("Ab",Ac.Ac,{Ad:1});window.onload=function(){return new Map(Af)};window.onerror=Ag;Ag(1,2,3)`, []string{"Ab => Aa (variables)"}},
		"a string":             {`;if(Ab)start("Ac",Ac.Ac,{Ad:1});window.onload=function(){return new Map(Af)};window.onerror=Ag;Ag(1,2,3)`, []string{"Ab => Ac"}},
		"a property":           {`;if(Ab)start("Ab",Ac.Ad,{Ad:1});window.onload=function(){return new Map(Af)};window.onerror=Ag;Ag(1,2,3)`, []string{"Ac => Ad"}},
		"a key":                {`;if(Ab)start("Ab",Ac.Ac,{Ae:1});window.onload=function(){return new Map(Af)};window.onerror=Ag;Ag(1,2,3)`, []string{"Ad => Ae"}},
		"a built-in":           {`;if(Ab)start("Ab",Ac.Ac,{Ad:1});window.onload=function(){return new Set(Af)};window.onerror=Ag;Ag(1,2,3)`, []string{"Map => Set"}},
	} {
		pieces := wantNothingHidden(t, files{"a.js": minified(1, 300, shortName) + ending}, files{"a.js": shifted + c.ending})["a.js"].Pieces
		if diff := cmp.Diff(c.want, edited(pieces)); diff != "" || len(pieces.Variables) != 300 {
			t.Errorf("%s: %d variables, and edits -want +got:\n%s", what, len(pieces.Variables), diff)
		}
	}
}

func TestANameThatIsNoVariableIsAnEdit(t *testing.T) {
	for _, c := range []struct {
		was, is string
		isEdit  bool
	}{
		{"x={Aa(){}}", "x={Ab(){}}", true},
		{"x={b:1,async*Aa(){}}", "x={b:1,async*Ab(){}}", true},
		{"class x{static Aa=1}", "class x{static Ab=1}", true},
		{"class x extends y(){b=1\nAa=2}", "class x extends y(){b=1\nAb=2}", true},
		{"send(x?y:{Aa})", "send(x?y:{Ab})", true},
		{"let{Aa=1}=x", "let{Ab=1}=x", true},
		{`import{Aa}from"x"`, `import{Ab}from"x"`, true},
		{"export{Aa}", "export{Aa}", true}, // it is another variable now
		{"if(x)/Aa/.test(y)", "if(x)/Ab/.test(y)", true},
		{"log(1),log.all()", "pay(1),pay.all()", true},

		{"send({Aa})", "send({Aa:Ab})", false},
		{`import{Aa}from"x"`, `import{Aa as Ab}from"x"`, false},
		{"export{Aa}", "export{Ab as Aa}", false},
		{"switch(x){case 1:{Aa(),Aa=y.if(1)/Aa/2}}", "switch(x){case 1:{Ab(),Ab=y.if(1)/Ab/2}}", false},
	} {
		pieces := wantNothingHidden(t,
			files{"a.js": minified(1, 300, shortName) + c.was + ";"}, files{"a.js": minified(1, 300, shiftedName) + c.is + ";"})["a.js"].Pieces
		if slices.ContainsFunc(pieces.Edits, func(e Edit) bool { return !e.OnlyVariables }) != c.isEdit || len(pieces.Variables) < 300 {
			t.Errorf("%s to %s: %d variables, and the edits %q", c.was, c.is, len(pieces.Variables), edited(pieces))
		}
	}
}

func shiftedName(i int) string { return shortName(i + 1) }

func TestTwoVariablesThatBecomeOneAreAnEdit(t *testing.T) {
	const ending = ";describe(%s,%[1]s,%[1]s);makePublic(Zz)"
	pieces := wantNothingHidden(t,
		files{"a.js": minified(1, 300, shortName) + fmt.Sprintf(ending, "Zy")},
		files{"a.js": minified(1, 300, shiftedName) + fmt.Sprintf(ending, "Zz")})["a.js"].Pieces
	if got := edited(pieces); pieces.Variables["Zy"] != "Zz" || !slices.Equal(got, []string{"Zy => Zz (variables)"}) {
		t.Errorf("Zy is now %q, and the edits are %q", pieces.Variables["Zy"], got)
	}
}

func TestNoVariableIsRenamedInOnlyAPartOfAScript(t *testing.T) {
	for ending, wantsVariables := range map[string]bool{";x=10;run()": true, ";x=010;run(Aa)": false} { // the lexer refuses the octal
		if pieces := piecesBetween(minified(1, 300, shortName)+ending, minified(1, 300, shiftedName)+ending, true); (pieces.Variables != nil) != wantsVariables {
			t.Errorf("%s: %d variables", ending, len(pieces.Variables))
		}
	}
}

func TestManyEditsAreShownOneByOne(t *testing.T) {
	for _, separator := range []string{"\n", ";"} {
		var was, is strings.Builder
		for i := range 2000 {
			fmt.Fprintf(&was, "startTask(%d,options)%s", i, separator)
			fmt.Fprintf(&is, "startTask(%d,%s)%s", i, map[bool]string{false: "options", true: "edited"}[i%20 == 0], separator)
		}
		c := wantNothingHidden(t, files{"a.js": was.String()}, files{"a.js": is.String()})["a.js"]
		count := strings.Count(c.Diff, "\n-start")
		if separator == ";" {
			count = len(c.Pieces.Edits)
		}
		if count != 100 {
			t.Errorf("with %q, %d changes are shown, want 100", separator, count)
		}
	}
}

func TestFilesArePairedByWhatIsInThem(t *testing.T) {
	one, two, picture := minified(1, 50, shortName), minified(2, 50, shortName), "\x89PNG\x00run()"
	changes := wantNothingHidden(t,
		files{"chunk-AAAAAAAA.js": one, "chunk-BBBBBBBB.js": two, "old.png": picture, "other.bin": picture + "1"},
		files{"chunk-11111111.js": "brandNew()", "chunk-22222222.js": two + "a()", "3.js": one + "b()", "new.png": picture, "other.js": picture + "1"})
	got := map[string]string{}
	for name, c := range changes {
		if c.Status == "added" {
			got[name] = c.RenamedFrom
		}
	}
	want := map[string]string{"chunk-11111111.js": "", "chunk-22222222.js": "chunk-BBBBBBBB.js", "3.js": "chunk-AAAAAAAA.js", "new.png": "old.png", "other.js": ""}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

// A program that reads only Diff must never take a file for unchanged, and can always get its lines.
func TestAFileInPiecesSaysThatItsLinesAreLeftOutAndGivesThemAlone(t *testing.T) {
	script := minified(1, 300, shortName)
	before, after := files{"a-00000000.js": script, "b.js": script + "b()"}, files{"a-11111111.js": script + "a()", "b.js": script}
	_, changes := compareFiles(t, before, after, "")
	for _, name := range []string{"a-00000000.js", "a-11111111.js", "b.js"} {
		if c := changes[name]; c.Omitted != "large" || c.Diff != "" || !c.IsShown() {
			t.Errorf("%s: %.200v", name, c)
		}
		_, alone := compareFiles(t, before, after, name)
		if c := alone[name]; len(alone) != 1 || c.Omitted != "" || applyUnified(t, before[name], c.Diff) != after[name] {
			t.Errorf("%s alone: %.200v", name, c)
		}
	}
}

func TestASmallChangeHasTheLinesOfEveryFile(t *testing.T) {
	script := minified(1, 100, shortName)
	before, after := files{"a-00000000.js": script, "b.js": script + "b()"}, files{"a-11111111.js": script + "a()", "b.js": script}
	for name, c := range wantNothingHidden(t, before, after) {
		if c.Omitted != "" || applyUnified(t, before[name], c.Diff) != after[name] || (c.Pieces == nil) != (c.Status == "removed") {
			t.Errorf("%s: %.200v", name, c)
		}
	}
}

func TestAnAddressDoesNotPassForTheKnownOneThatItBeginsWith(t *testing.T) {
	for _, address := range []string{"https://api.test)@other.test/", "https://api.test'@other.test/", "https://api.test<@other.test/"} {
		got, _ := compareFiles(t, files{"a.js": `get("https://api.test")`}, files{"a.js": `get("` + address + `")`}, "")
		if want := []Address{{address, "a.js", true}}; !slices.Equal(got.New, want) {
			t.Errorf("got %v, want %v", got.New, want)
		}
	}
	if got := slices.Collect(addressesIn(`/*"https://api.test/*/get('//other.test')`)); !slices.Contains(got, "//other.test") {
		t.Errorf("after a quote that is never closed, got %q", got)
	}
}

func FuzzTextAroundAQuotedAddressDoesNotHideIt(f *testing.F) {
	f.Add(`get('https://api.test`, `')`)
	f.Add(`get("'//",`, `)`)
	f.Add(`/*"https://api.test/*/ =//a.b\/`, `ws://`)
	f.Fuzz(func(t *testing.T, before, after string) {
		for _, address := range []string{"https://new.test/a", "//new.test/a"} {
			text := before + `"` + address + `"` + after
			if got := slices.Collect(addressesIn(text)); !strings.Contains(strings.Join(got, " "), address) {
				t.Fatalf("%q has %q", text, got)
			}
		}
	})
}

func TestNewAddressesAreListedWithNewHostsFirst(t *testing.T) {
	kept := `see https://docs.test/a`
	addresses, _ := compareFiles(t, files{"README": kept, "a.js": `get("https://api.test/v1")`}, files{"README": kept, "b.js": `
		get("https://api.test/v1"), get('https://API.test/v2'), get("https://docs.test/a"); // no.address
		x="//comment", y=url(//cdn.test/a.png), z={"u":"HTTP:\/\/json.test\/?a=1"}, new WebSocket(` + "`wss://${host}/`" + `);
		get("https://api.test@other.test/"), get("https://docs.test/ahttps://inner.test"), get('https://API.test/v2')`}, "")
	want := Addresses{New: []Address{
		{"//cdn.test/a.png", "b.js", true}, {"HTTP://json.test/?a=1", "b.js", true}, {"wss://${host}/", "b.js", true},
		{"https://api.test@other.test/", "b.js", true}, {"https://inner.test", "b.js", true}, {"https://API.test/v2", "b.js", false},
	}}
	if diff := cmp.Diff(want, addresses); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestAFloodOfAddressesIsCountedAndHidesNoNewHost(t *testing.T) {
	var flood strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&flood, "https://known.test/%d ", i)
	}
	padding := strings.Repeat(" ", 2*mostPerFile)
	addresses, changes := compareFiles(t, files{"a.js": "https://known.test/"}, files{"a.js": flood.String() + padding + "https://new.test/"}, "")
	if addresses.New[0].Address != "https://new.test/" || len(addresses.New)+addresses.Unlisted != 1001 || changes["a.js"].IsShown() {
		t.Errorf("%v first, %d listed and %d more", addresses.New[0], len(addresses.New), addresses.Unlisted)
	}
}
