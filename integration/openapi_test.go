package integration_test

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
)

// apiDescription is docs/openapi.yaml, which must be valid.
func apiDescription(t *testing.T) *openapi3.T {
	t.Helper()
	doc, err := openapi3.NewLoader().LoadFromFile("../docs/openapi.yaml")
	must(t, err)
	must(t, doc.Validate(t.Context()))
	return doc
}

// operationsOf returns each operation by its route, such as "GET /api/widgets".
func operationsOf(doc *openapi3.T) map[string]*openapi3.Operation {
	operations := map[string]*openapi3.Operation{}
	for path, item := range doc.Paths.Map() {
		for method, operation := range item.Operations() {
			operations[method+" "+path] = operation
		}
	}
	return operations
}

func admits(operation *openapi3.Operation, scheme string) bool {
	return slices.ContainsFunc(*operation.Security, func(one openapi3.SecurityRequirement) bool { return one[scheme] != nil })
}

// wantMatch checks JSON against a schema, which has to name every field.
func wantMatch(t *testing.T, what string, content openapi3.Content, text string) {
	t.Helper()
	schema := content.Get("application/json").Schema
	forbidOtherFields(schema)
	var value any
	must(t, json.Unmarshal([]byte(text), &value))
	if err := schema.Value.VisitJSON(value); err != nil {
		t.Errorf("%s: %v", what, err)
	}
}

// forbidOtherFields is for tests alone: a client must accept the fields that a later version adds.
func forbidOtherFields(ref *openapi3.SchemaRef) {
	if ref == nil {
		return
	}
	for _, field := range ref.Value.Properties {
		ref.Value.AdditionalProperties.Has = new(false)
		forbidOtherFields(field)
	}
	for _, part := range ref.Value.AllOf {
		forbidOtherFields(part)
	}
	forbidOtherFields(ref.Value.Items)
}

// describedAPI holds exchanges with a server to docs/openapi.yaml.
type describedAPI struct {
	t          *testing.T
	operations map[string]*openapi3.Operation
	succeeded  map[string]bool
}

func (api describedAPI) check(route, sent string, res *response, status int) {
	api.t.Helper()
	res.wantStatus(status)
	operation := api.operations[route]
	if json.Valid([]byte(sent)) {
		wantMatch(api.t, "the body of "+route, operation.RequestBody.Value.Content, sent)
	}
	described := operation.Responses.Status(status)
	if status < http.StatusBadRequest {
		api.succeeded[route] = true
	} else if described == nil {
		described = operation.Responses.Default()
	}
	if described == nil {
		api.t.Fatalf("%s has no response with the status %d", route, status)
	}
	switch kind := res.Header.Get("Content-Type"); {
	case described.Value.Content.Get(kind) == nil:
		api.t.Errorf("the answer to %s is of the type %q", route, kind)
	case strings.HasPrefix(kind, "application/json"):
		wantMatch(api.t, "the answer to "+route, described.Value.Content, res.body)
	}
}

func TestAnswersMatchTheOpenAPIFile(t *testing.T) {
	t.Parallel()
	first := newPackage("acme.notes").signedBy("acme")
	update := newPackage(first.id).with(files{
		"logo.png": "\x00",
		"widget.json": `{"manifestVersion": 1, "id": "acme.notes", "name": "Notes", "version": "2.0.0", "description": "Takes notes",
			"author": "Acme", "homepage": "https://acme.example", "permissions": ["storage"], "contributes": {
			"panes": [{"name": "main", "label": "Notes"}], "commands": [{"id": "new", "title": "New"}], "statusItems": [{"id": "count", "text": "0"}]}}`,
	})
	s, _ := serveCatalog(t, first)
	api := describedAPI{t, operationsOf(apiDescription(t)), map[string]bool{}}
	cookie, _, _ := strings.Cut(s.approver().call(http.MethodPost, "/api/session", "").Header.Get("Set-Cookie"), ";")
	callers := map[string]caller{"approver": s.approver(), "apiKey": s.apiKey(), "hostKey": s.hostKey(), "cookie": s.caller("Cookie: " + cookie)}
	fill := strings.NewReplacer("{id}", first.id, "{name}", "acme", "{user}", "u", "{hash}", first.hash())

	// step wants a refusal for each credential that the file does not list, then calls with the weakest that it does.
	step := func(route, body string, status int) {
		t.Helper()
		method, path, _ := strings.Cut(fill.Replace(route), " ")
		api.check(route, "", s.caller().call(method, path, body), http.StatusUnauthorized)
		for scheme, refusal := range map[string]int{"apiKey": http.StatusForbidden, "hostKey": http.StatusForbidden, "cookie": http.StatusUnauthorized} {
			if !admits(api.operations[route], scheme) {
				api.check(route, "", callers[scheme].call(method, path, body), refusal)
			}
		}
		for _, scheme := range []string{"hostKey", "apiKey", "cookie", "approver"} {
			if admits(api.operations[route], scheme) {
				api.check(route, body, callers[scheme].call(method, path, body), status)
				return
			}
		}
	}
	step("POST /api/session", "", http.StatusOK)
	step("GET /api/session", "", http.StatusOK)
	for _, empty := range []string{"widgets", "publishers", "audit"} {
		step("GET /api/"+empty, "", http.StatusOK)
	}
	step("GET /api/widgets/{id}", "", http.StatusNotFound)
	step("GET /api/catalog", "", http.StatusOK)
	step("POST /api/catalog/{id}/install", "", http.StatusCreated)
	step("GET /api/widgets/{id}/diff", "", http.StatusOK)
	step("POST /api/widgets/{id}/approve", update.seen(), http.StatusConflict)
	step("POST /api/widgets/{id}/approve", first.seen(), http.StatusOK)
	step("POST /api/widgets/{id}/sessions", `{"user": "u"}`, http.StatusCreated)

	opened := s.openSession(first.id, "u")
	for _, method := range []string{"session.check", "storage.list"} { // a result, then an error
		api.check("POST /_widgets/call", rpcBody(method, "{}"), opened.post(method, "{}"), http.StatusOK)
	}

	api.check("GET /_widgets/jwks.json", "", s.get("/_widgets/jwks.json"), http.StatusOK)

	step("POST /api/widgets", "no zip", http.StatusUnprocessableEntity)
	step("POST /api/widgets", update.zip(), http.StatusCreated)
	step("GET /api/widgets", "", http.StatusOK)
	api.check("GET /widgets/{name}", "", s.admin(http.MethodGet, "/widgets/default", ""), http.StatusOK)
	api.check("GET /widgets/{name}", "", s.admin(http.MethodGet, "/widgets/other", ""), http.StatusNotFound)
	step("GET /api/widgets/{id}/diff", "", http.StatusOK)
	api.check("POST /api/widgets", "", s.apiKey().call(http.MethodPost, "/api/widgets?replaces=none", newPackage(first.id).revised("third").zip()), http.StatusConflict)
	step("GET /api/widgets/{id}/versions", "", http.StatusOK)
	step("GET /api/widgets/{id}/versions/{hash}", "", http.StatusOK)
	step("POST /api/widgets/{id}/rollback", first.seen(), http.StatusOK)
	step("POST /api/widgets/{id}/decline", update.seen(), http.StatusOK)
	step("POST /api/widgets/{id}/disable", "", http.StatusOK)
	api.check("POST /_widgets/call", "", opened.post("session.check", "{}"), http.StatusUnauthorized)
	step("POST /api/widgets/{id}/enable", "", http.StatusOK)
	step("POST /api/widgets/{id}/revoke", `{"reason": "A leak"}`, http.StatusOK)
	step("GET /api/widgets/{id}", "", http.StatusOK)
	step("GET /api/publishers", "", http.StatusOK)
	step("GET /api/users/{user}/data", "", http.StatusOK)
	step("DELETE /api/users/{user}/data", "", http.StatusOK)
	step("DELETE /api/publishers/{name}", "", http.StatusOK)
	step("DELETE /api/widgets/{id}", "", http.StatusOK)
	step("GET /api/audit", "", http.StatusOK)
	step("DELETE /api/session", "", http.StatusOK)

	for route := range api.operations {
		if !api.succeeded[route] {
			t.Errorf("no successful answer to %s was checked", route)
		}
	}
}
