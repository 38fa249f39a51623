openapi: 3.0.3
info:
  title: caddy-widgets
  version: "1"
  description: The console's API, the route for a widget's calls, and the route on Caddy's admin API. console.md is the guide.
  license: { name: Apache-2.0, url: "https://www.apache.org/licenses/LICENSE-2.0" }
servers:
  - url: https://console.example
    description: The site of widget_console

paths:
  /api/widgets:
    get:
      operationId: listWidgets
      summary: List the widgets
      security: [approver: [], cookie: [], apiKey: [], hostKey: []]
      responses:
        "200": { $ref: "#/components/responses/Widgets" }
        default: { $ref: "#/components/responses/Error" }
    post:
      operationId: upload
      summary: Upload a package
      security: [approver: [], cookie: [], apiKey: []]
      parameters: [$ref: "#/components/parameters/replaces"]
      requestBody:
        required: true
        content:
          application/zip:
            schema: { type: string, format: binary }
      responses:
        "201": { $ref: "#/components/responses/Widget" }
        default: { $ref: "#/components/responses/Error" }

  /api/widgets/{id}:
    parameters: [$ref: "#/components/parameters/id"]
    get:
      operationId: showWidget
      summary: Show a widget, or wait for a decision about it
      security: [approver: [], cookie: [], apiKey: [], hostKey: []]
      parameters:
        - name: wait
          in: query
          description: >-
            A duration of at most 10m. The answer comes once the waiting version no longer waits, the time is up or the
            config is reloaded.
          schema: { type: string, example: 30s }
      responses:
        "200": { $ref: "#/components/responses/Widget" }
        default: { $ref: "#/components/responses/Error" }
    delete:
      operationId: remove
      summary: Delete a widget's uploads, their approval and what it stored for its users
      description: 409 for a folder in `root`, and if the version that is named neither runs nor waits. An `approve` line stays.
      security: [approver: [], cookie: []]
      parameters: [$ref: "#/components/parameters/hash", $ref: "#/components/parameters/fingerprint"]
      requestBody: { $ref: "#/components/requestBodies/Decision" }
      responses:
        "200": { $ref: "#/components/responses/Done" }
        default: { $ref: "#/components/responses/Error" }

  /api/widgets/{id}/diff:
    parameters: [$ref: "#/components/parameters/id"]
    get:
      operationId: diff
      summary: Compare the newest version with the last approved one
      security: [approver: [], cookie: []]
      parameters:
        - name: file
          in: query
          description: The one file to compare, with a higher limit on its size, and with its `diff` even if it has `pieces`.
          schema: { type: string }
      responses:
        "200":
          description: What approving would change
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Diff" }
        default: { $ref: "#/components/responses/Error" }

  /api/widgets/{id}/versions:
    parameters: [$ref: "#/components/parameters/id"]
    get:
      operationId: history
      summary: List the versions whose files are kept
      security: [approver: [], cookie: []]
      responses:
        "200":
          description: The widget's history
          content:
            application/json:
              schema: { $ref: "#/components/schemas/History" }
        default: { $ref: "#/components/responses/Error" }

  /api/widgets/{id}/versions/{hash}:
    parameters:
      - $ref: "#/components/parameters/id"
      - { name: hash, in: path, required: true, schema: { $ref: "#/components/schemas/Hash" } }
    get:
      operationId: download
      summary: Download a kept or waiting version
      description: 409 if it holds secrets. Where several signers have signed the same files, the default is the first in the history.
      security: [approver: [], cookie: []]
      parameters: [$ref: "#/components/parameters/fingerprint"]
      responses:
        "200":
          description: A zip that has the version's hash and signature
          content:
            application/zip:
              schema: { type: string, format: binary }
        default: { $ref: "#/components/responses/Error" }

  /api/widgets/{id}/rollback:
    parameters: [$ref: "#/components/parameters/id"]
    post:
      operationId: rollback
      summary: Run an earlier approved version again
      description: >-
        `hash` names that version. The sessions of the one that it replaces end. 409 if it has been revoked or is not kept,
        for a folder in `root`, and if an `approve` line approves the version that runs.
      security: [approver: [], cookie: []]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              allOf: [$ref: "#/components/schemas/Seen"]
              required: [hash]
      responses:
        "200": { $ref: "#/components/responses/Widget" }
        default: { $ref: "#/components/responses/Error" }

  /api/widgets/{id}/approve:
    parameters: [$ref: "#/components/parameters/id"]
    post:
      operationId: approve
      summary: Approve the version that the approver saw
      description: >-
        409 unless `hash` and `fingerprint` are what is there now. With `signature_state`, also if the publisher's
        remembered key has changed since, unless it is now this version's own. Without `seq`, also if another
        approver has declined the version.
      security: [approver: [], cookie: []]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              allOf: [$ref: "#/components/schemas/Seen"]
              required: [hash]
      responses:
        "200": { $ref: "#/components/responses/Widget" }
        default: { $ref: "#/components/responses/Error" }

  /api/widgets/{id}/decline:
    parameters: [$ref: "#/components/parameters/id"]
    post:
      operationId: decline
      summary: Turn down the waiting version
      description: 409 unless each field that is sent matches. A declined upload is deleted.
      security: [approver: [], cookie: []]
      requestBody: { $ref: "#/components/requestBodies/Decision" }
      responses:
        "200": { $ref: "#/components/responses/Widget" }
        default: { $ref: "#/components/responses/Error" }

  /api/widgets/{id}/revoke:
    parameters: [$ref: "#/components/parameters/id"]
    post:
      operationId: revoke
      summary: Take back an approval
      description: 409 if the version that is named is not the approved one, or an `approve` line approves the widget.
      security: [approver: [], cookie: []]
      requestBody: { $ref: "#/components/requestBodies/Decision" }
      responses:
        "200": { $ref: "#/components/responses/Widget" }
        default: { $ref: "#/components/responses/Error" }

  /api/widgets/{id}/disable:
    parameters: [$ref: "#/components/parameters/id"]
    post:
      operationId: disable
      summary: Stop a widget, and keep its approval
      description: This beats an `approve` line. 409 if the version that is named is not the approved one.
      security: [approver: [], cookie: []]
      requestBody: { $ref: "#/components/requestBodies/Decision" }
      responses:
        "200": { $ref: "#/components/responses/Widget" }
        default: { $ref: "#/components/responses/Error" }

  /api/widgets/{id}/enable:
    parameters: [$ref: "#/components/parameters/id"]
    post:
      operationId: enable
      summary: Let a disabled widget run again
      security: [approver: [], cookie: []]
      requestBody: { $ref: "#/components/requestBodies/Decision" }
      responses:
        "200": { $ref: "#/components/responses/Widget" }
        default: { $ref: "#/components/responses/Error" }

  /api/widgets/{id}/sessions:
    parameters: [$ref: "#/components/parameters/id"]
    post:
      operationId: openSession
      summary: Open a widget session for one user
      description: 409 if the widget is not running.
      security: [approver: [], cookie: [], hostKey: []]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [user]
              properties:
                user: { type: string, minLength: 1, description: "Your id for the user, in at most 256 bytes" }
      responses:
        "201":
          description: What the host page gives to its widget-frame element
          content:
            application/json:
              schema: { $ref: "#/components/schemas/WidgetSession" }
        default: { $ref: "#/components/responses/Error" }

  /api/users/{user}/data:
    parameters:
      - name: user
        in: path
        required: true
        description: The id of the user's sessions, percent-encoded
        schema: { type: string, minLength: 1 }
    get:
      operationId: exportUserData
      summary: Export what every widget stores for a user
      security: [approver: [], cookie: [], hostKey: []]
      responses:
        "200":
          description: Streamed. After a failure on the way, the connection is broken.
          content:
            application/json:
              schema:
                type: object
                required: [widgets]
                properties:
                  widgets:
                    type: array
                    items:
                      type: object
                      required: [id, storage]
                      properties:
                        id: { type: string }
                        storage: { type: object, description: Each key with its value }
                        messages_sent:
                          type: array
                          description: When the widget last messaged the user's agents
                          items: { type: string, format: date-time }
        default: { $ref: "#/components/responses/Error" }
    delete:
      operationId: eraseUserData
      summary: Erase what every widget stores for a user
      description: It also ends the user's open sessions. After an error, send it again.
      security: [approver: [], cookie: [], hostKey: []]
      responses:
        "200":
          description: It is gone
          content:
            application/json:
              schema:
                type: object
                required: [erased_keys]
                properties:
                  erased_keys: { type: integer }
        default: { $ref: "#/components/responses/Error" }

  /api/publishers:
    get:
      operationId: listPublishers
      summary: List the remembered keys
      security: [approver: [], cookie: []]
      responses:
        "200":
          description: The keys
          content:
            application/json:
              schema:
                type: object
                required: [publishers]
                properties:
                  publishers: { type: array, items: { $ref: "#/components/schemas/Publisher" } }
        default: { $ref: "#/components/responses/Error" }

  /api/publishers/{name}:
    delete:
      operationId: forgetKey
      summary: Forget a publisher's key
      description: 409 if the key comes from an `approve` line, or is not the `fingerprint` that is sent.
      security: [approver: [], cookie: []]
      parameters:
        - { name: name, in: path, required: true, schema: { type: string, example: acme } }
        - $ref: "#/components/parameters/fingerprint"
      requestBody: { $ref: "#/components/requestBodies/Decision" }
      responses:
        "200": { $ref: "#/components/responses/Done" }
        default: { $ref: "#/components/responses/Error" }

  /api/catalog:
    get:
      operationId: showCatalog
      summary: Fetch and check the catalog's index
      security: [approver: [], cookie: [], apiKey: []]
      responses:
        "200":
          description: The index
          content:
            application/json:
              schema:
                type: object
                required: [url, generated, widgets]
                properties:
                  url: { type: string }
                  generated: { type: string, format: date-time }
                  widgets: { type: array, items: { $ref: "#/components/schemas/CatalogEntry" } }
        default: { $ref: "#/components/responses/Error" }

  /api/catalog/{id}/install:
    parameters: [$ref: "#/components/parameters/id"]
    post:
      operationId: installFromCatalog
      summary: Fetch a package from the catalog, as if it were uploaded
      security: [approver: [], cookie: [], apiKey: []]
      parameters: [$ref: "#/components/parameters/replaces"]
      responses:
        "201": { $ref: "#/components/responses/Widget" }
        default: { $ref: "#/components/responses/Error" }

  /api/audit:
    get:
      operationId: audit
      summary: Search the audit trail, newest first
      description: An entry must match every parameter. One that is unknown or repeated is a 400, and one that is empty is left out.
      security: [approver: [], cookie: []]
      parameters:
        - { name: id, in: query, schema: { type: string, example: acme.notes } }
        - { name: who, in: query, description: "A whole name, in any letter case. What follows it in parentheses may be left out.", schema: { type: string } }
        - { name: action, in: query, description: One of those of AuditEntry, schema: { type: string, example: revoke } }
        - { name: since, in: query, description: "A time in RFC 3339, or a day in UTC. It is included.", schema: { type: string, example: "2026-03-31" } }
        - { name: until, in: query, description: The same for the end, schema: { type: string, example: "2026-03-31T14:05:00Z" } }
        - { name: format, in: query, description: Exports every match. It takes no `limit`., schema: { type: string, enum: [jsonl] } }
        - { name: limit, in: query, schema: { type: integer, minimum: 1, maximum: 500, default: 50 } }
        - { name: before, in: query, description: The `next` of the page before, schema: { type: integer, minimum: 1 } }
      responses:
        "200":
          description: One page, or the export
          content:
            application/jsonl:
              schema: { type: string, description: An AuditEntry on each line }
            application/json:
              schema:
                type: object
                required: [entries, next]
                properties:
                  entries: { type: array, items: { $ref: "#/components/schemas/AuditEntry" } }
                  next: { type: integer, nullable: true, description: Null on the last page }
        default: { $ref: "#/components/responses/Error" }

  /api/session:
    get:
      operationId: showSession
      summary: Show whose credential this is
      security: [approver: [], cookie: [], apiKey: [], hostKey: []]
      responses:
        "200": { $ref: "#/components/responses/Holder" }
        default: { $ref: "#/components/responses/Error" }
    post:
      operationId: signIn
      summary: Trade an approver's token for the cookie
      security: [approver: []]
      responses:
        "200": { $ref: "#/components/responses/Holder" }
        default: { $ref: "#/components/responses/Error" }
    delete:
      operationId: signOut
      summary: End every cookie of this approver
      security: [approver: [], cookie: []]
      responses:
        "200": { $ref: "#/components/responses/Done" }
        default: { $ref: "#/components/responses/Error" }

  /_widgets/jwks.json:
    servers:
      - url: https://widgets.example
        description: The site of widget_approval
    get:
      operationId: identityKeys
      summary: Get the key that verifies a widget's identity token
      security: []
      responses:
        "200":
          description: A JSON Web Key Set (RFC 7517)
          content:
            application/json:
              schema:
                type: object
                required: [keys]
                properties:
                  keys: { type: array, items: { type: object } }

  /_widgets/call:
    servers:
      - url: https://widgets.example
        description: The site of widget_approval
    post:
      operationId: call
      summary: Make one call for a widget
      description: >-
        JSON-RPC 2.0, with the methods of writing-widgets.md that Caddy answers. `session.check`, with an optional
        `permission`, asks whether the widget may go on. Any origin may call. A body has at most 32 MiB.


        `session.watch` needs no bearer token. It takes `{sessions}`, up to 400 of `{token, state}`, and answers `{sessions}`
        with each one's `{state, permissions}` once any state differs from the one given, or the server reloads. Until then it
        sends a space every 20 seconds. A state is `current`, `outdated`, `ended`, `reopenable` (ended, but the widget runs) or `expired`.


        `storage.batch` takes `{writer, ageMs, writes, reads}`, with up to 1,000 `{method, params}` in each list. It makes
        the writes in one transaction, and then the reads. It answers `{writes, reads}`, with a `{result}` or an `{error}`
        for each call, and leaves out further reads once their results pass 2 MiB. `writer` is a random name of up to 36
        characters. Each write has a rising `number`, and one that is not above the writer's last is answered as it was
        before and not made again. On a repeat, `ageMs` is the time since the batch was first sent.


        The page builds `storage.update` from two options. `storage.get` with `withVersion` also gives a `version`.
        A write with `ifVersion` fails with code 1008 if the key had another version before the batch, or if such a
        write before it in the batch has failed.
      security: [widgetSession: []]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [jsonrpc, method]
              properties:
                jsonrpc: { type: string, enum: ["2.0"] }
                id: { description: A string or a number }
                method: { type: string, example: storage.get }
                params: { type: object }
      responses:
        "200":
          description: A result or an error
          content:
            application/json:
              schema:
                type: object
                required: [jsonrpc, id]
                properties:
                  jsonrpc: { type: string, enum: ["2.0"] }
                  id: { nullable: true }
                  result: { type: object }
                  error:
                    type: object
                    required: [code, message]
                    properties:
                      code: { type: integer }
                      message: { type: string }
                      data: { type: object }
        "401": { $ref: "#/components/responses/Error" }

  /widgets/{name}:
    servers:
      - url: http://localhost:2019
        description: Caddy's admin API
    get:
      operationId: listWidgetsAsOperator
      summary: List an installation's widgets
      security: []
      parameters:
        - { name: name, in: path, required: true, description: The `name` of widget_approval, schema: { type: string, example: default } }
      responses:
        "200": { $ref: "#/components/responses/Widgets" }
        default: { $ref: "#/components/responses/Error" }

components:
  securitySchemes:
    approver: { type: http, scheme: bearer, description: The token of an `approver` line }
    apiKey:
      type: http
      scheme: bearer
      description: The token of an `api_key` line. If the line names publishers, lists hold only their widgets, and any other id gets 403.
    hostKey: { type: http, scheme: bearer, description: The token of a `host_key` line }
    cookie:
      type: apiKey
      in: cookie
      name: __Host-widgets-console-default
      description: An approver's, in the console's own page. Its name ends in the installation's, and has no `__Host-` without TLS.
    widgetSession: { type: http, scheme: bearer, description: The `token` of a widget session }

  parameters:
    id: { name: id, in: path, required: true, schema: { type: string, example: acme.notes } }
    hash: { name: hash, in: query, description: As in the body, schema: { $ref: "#/components/schemas/Hash" } }
    fingerprint: { name: fingerprint, in: query, schema: { $ref: "#/components/schemas/Fingerprint" } }
    replaces:
      name: replaces
      in: query
      description: The hash of the only waiting upload that this one may replace, or `none`. Any other gives a 409 with `replaces`. By default it replaces any.
      schema: { type: string, example: none }

  requestBodies:
    Decision:
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Seen" }

  responses:
    Widget:
      description: The widget as it is now
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Widget" }
    Widgets:
      description: Every widget that the caller may see, sorted by id
      content:
        application/json:
          schema:
            type: object
            required: [widgets]
            properties:
              widgets: { type: array, items: { $ref: "#/components/schemas/Widget" } }
    Holder:
      description: The credential's holder
      content:
        application/json:
          schema:
            type: object
            required: [who, role, installation, catalog]
            properties:
              who: { type: string }
              role: { type: string, enum: [approver, api_key, host_key] }
              publishers: { type: array, items: { type: string }, description: Those that an API key is limited to. Absent if it has no limit. }
              installation: { type: string }
              catalog: { type: boolean, description: Whether the console has one }
    Done:
      description: An empty object
      content:
        application/json:
          schema: { type: object, maxProperties: 0 }
    Error:
      description: A refusal or a failure. console.md lists the statuses.
      content:
        application/json:
          schema:
            type: object
            required: [error]
            properties:
              error: { type: string, description: The cause and the remedy }
              replaces:
                type: object
                description: Only for an upload that its `replaces` stopped
                required: [id, waiting, uploaded]
                properties:
                  id: { type: string }
                  waiting: { $ref: "#/components/schemas/Version" }
                  uploader: { type: string, description: "Of the version that waits, if an approver asks" }
                  uploaded: { $ref: "#/components/schemas/Version" }

  schemas:
    Hash: { type: string, pattern: "^[0-9a-f]{64}$", description: A package's content hash }
    Fingerprint: { type: string, pattern: "^([A-Z2-7]{4}(-[A-Z2-7]{4}){3})?$", description: "A key's fingerprint, or empty for no signer" }
    SignatureState:
      type: string
      enum: [signed, signed_new, unsigned, key_changed]
      description: How the signer compares with the publisher's remembered key

    Seen:
      type: object
      description: What a decision is about. A field that is sent and does not match gives a 409, which says who changed what.
      properties:
        hash: { $ref: "#/components/schemas/Hash" }
        fingerprint: { $ref: "#/components/schemas/Fingerprint" }
        seq: { type: integer, description: The `seq` of the widget as it was shown }
        reason: { type: string, maxLength: 500, description: "For the audit trail. That of a decline or a revocation is also in the widget, for every key that sees it." }
        signature_state: { $ref: "#/components/schemas/SignatureState" }
        replace_key: { description: "For an approval: the remembered key, whose place this version's key takes", allOf: [$ref: "#/components/schemas/Fingerprint"] }
        stop_open_copies:
          type: boolean
          description: In an approval, ends the sessions of earlier versions at once. Otherwise those of an upload finish, within an hour.

    Widget:
      type: object
      required: [id, state, seq, running, waiting]
      properties:
        id: { type: string }
        state: { type: string, enum: [needs_approval, approved, changed, disabled, invalid] }
        seq: { type: integer, description: Changes with each upload of the widget and each decision about it }
        error: { type: string, description: "Why it is invalid, or what has changed" }
        running: { description: The version that is served, nullable: true, allOf: [$ref: "#/components/schemas/Version"] }
        waiting: { description: The version that needs approval, nullable: true, allOf: [$ref: "#/components/schemas/Version"] }
        stopped: { description: The version that would run were it not disabled, allOf: [$ref: "#/components/schemas/Version"] }
        declined: { description: The version that was turned down, allOf: [$ref: "#/components/schemas/Version"] }
        revoked: { description: "The last approved version, if it has been revoked and none runs. It may be `waiting` too.", allOf: [$ref: "#/components/schemas/Version"] }
        source: { type: string, enum: [root, upload], description: Absent if there is no package }
        configured: { type: boolean, description: True if an `approve` line approves the version that runs or is stopped }
        deleted: { type: string, description: "Only in the answer to an upload: the number of the waiting version that it deleted" }
        installed:
          type: object
          description: Only in the answer to an upload. It names that upload, since another may have replaced it already.
          required: [id, hash]
          properties:
            id: { type: string }
            hash: { $ref: "#/components/schemas/Hash" }
            fingerprint: { $ref: "#/components/schemas/Fingerprint" }

    Version:
      type: object
      description: A valid package. Its text is the publisher's own, so show it as text.
      required: [name, version, kind, hash, permissions, signature, files, bytes]
      properties:
        name: { type: string }
        version: { type: string }
        kind: { type: string, enum: [sandboxed, trusted] }
        hash: { $ref: "#/components/schemas/Hash" }
        permissions: { $ref: "#/components/schemas/Permissions" }
        signature:
          type: object
          required: [state, fingerprint]
          properties:
            state: { $ref: "#/components/schemas/SignatureState" }
            fingerprint: { $ref: "#/components/schemas/Fingerprint" }
            remembered: { type: array, items: { $ref: "#/components/schemas/Fingerprint" }, description: With `key_changed` }
            replaceable: { type: boolean, description: True if an approval can take `replace_key` }
        description: { type: string }
        author: { type: string }
        homepage: { type: string }
        commands: { type: array, items: { type: string } }
        status_items: { type: array, items: { type: string } }
        files: { type: integer }
        bytes: { type: integer, description: Unpacked }
        reason: { type: string, description: Why it was declined or revoked }
        in_place_of: { type: string, description: The waiting version that this upload replaced }
        lower_than: { type: string, description: "For a downgrade, the approved or replaced version with a higher number" }
        warnings: { type: array, items: { type: string }, description: What an approver must be told }
        problems: { type: array, items: { type: string }, description: "What will not load in its pages. The list of widgets leaves this out." }
        path: { type: string, description: "Its address while it runs, without any `handle_path` prefix" }
        url: { type: string, description: "The whole address, if widget_approval has an `origin`" }

    History:
      type: object
      required: [id, seq, versions, has_line]
      properties:
        id: { type: string }
        seq: { type: integer, description: That of the widget }
        has_line: { type: boolean, description: Whether an `approve` line names the widget }
        no_rollback: { type: string, description: Why no version can be rolled back to }
        declined: { description: "The latest decline of any version, unless one has been approved since", allOf: [$ref: "#/components/schemas/AuditEntry"] }
        versions:
          type: array
          description: The one that waits, then the approved ones by when they last began to run
          items:
            type: object
            required: [version, state, can_roll_back]
            properties:
              version: { $ref: "#/components/schemas/Version" }
              state: { type: string, enum: [running, stopped, waiting, declined, revoked, earlier] }
              configured: { type: boolean, description: True if an `approve` line approves it }
              can_roll_back: { type: boolean }
              uploaded: { $ref: "#/components/schemas/AuditEntry" }
              approved: { $ref: "#/components/schemas/AuditEntry" }
              declined: { $ref: "#/components/schemas/AuditEntry" }
              revoked: { description: Absent if it has been approved again since, allOf: [$ref: "#/components/schemas/AuditEntry"] }

    Permissions:
      type: array
      items:
        type: object
        required: [name, text]
        properties:
          name: { type: string }
          text: { type: string, description: Its meaning in plain words }

    Diff:
      type: object
      required: [new_addresses, id, from, to, permissions, files]
      properties:
        new_addresses:
          type: array
          description: The web addresses that are written in the new version and nowhere in the old one, those on new hosts first
          items:
            type: object
            required: [address, path, new_host]
            properties:
              address: { type: string }
              path: { type: string, description: The first file that has it }
              new_host: { type: boolean }
        unlisted_addresses: { type: integer, description: How many more there are }
        id: { type: string }
        from: { description: "Null if none is known, and then all is new", nullable: true, allOf: [$ref: "#/components/schemas/Version"] }
        to: { $ref: "#/components/schemas/Version" }
        permissions:
          type: object
          required: [added, removed]
          properties:
            added: { $ref: "#/components/schemas/Permissions" }
            removed: { $ref: "#/components/schemas/Permissions" }
        files:
          type: array
          items:
            type: object
            required: [path, status, old_size, new_size]
            properties:
              path: { type: string }
              status: { type: string, enum: [added, edited, removed] }
              old_size: { type: integer }
              new_size: { type: integer }
              diff: { type: string, description: In unified format }
              omitted:
                type: string
                enum: [binary, large, secret, unknown]
                description: With `unknown` the old bytes were not kept or are secret, so `diff` has the whole new file. Otherwise there is no `diff`.
              renamed_from: { type: string, description: "On an added file, the removed one whose place it takes" }
              renamed_to: { type: string, description: "On a removed file, the added one that takes its place" }
              pieces: { $ref: "#/components/schemas/Pieces" }

    Pieces:
      type: object
      description: >-
        The whole change of a minified file, or from `renamed_from` to this file. Such files, under both their names,
        are `omitted` and have no `diff`, unless one is asked for alone, or all changed files, old and new together, are at most 64 KiB.
      required: [edits]
      properties:
        variables:
          type: object
          description: New names of variables, by their old ones. They are replaced throughout the old file, all at once, before the edits.
          additionalProperties: { type: string }
        edits:
          type: array
          items:
            type: object
            required: [offset, old_line, new_line, before, removed, added, after]
            properties:
              offset: { type: integer, description: "Of `removed`, in bytes, in the old file with the new `variables`" }
              old_line: { type: integer }
              new_line: { type: integer }
              before: { type: string, description: Unchanged text on the same line }
              removed: { type: string }
              added: { type: string }
              after: { type: string, description: Unchanged text on the same line }
              only_variables: { type: boolean, description: It only puts short variables in place of others }

    WidgetSession:
      type: object
      required: [token, expires, user, path, call_url, widget, hash, installation]
      properties:
        token: { type: string }
        expires: { type: string, format: date-time }
        user: { type: string }
        path: { type: string }
        url: { type: string, description: If widget_approval has an `origin` }
        call_url: { type: string }
        widget: { type: object, description: "The manifest, with its defaults filled in" }
        hash: { $ref: "#/components/schemas/Hash" }
        own_origin: { type: boolean, description: "`url` is an origin of this widget and user alone" }
        installation: { type: string, description: Equal for sessions that one request can watch }

    Publisher:
      type: object
      required: [name, fingerprint]
      properties:
        name: { type: string }
        fingerprint: { $ref: "#/components/schemas/Fingerprint" }
        since: { type: string, format: date-time, description: Absent for a key from an `approve` line }

    CatalogEntry:
      type: object
      required: [id, name, version, permissions, hash, publisherKey, fingerprint, zip, zipSha256]
      properties:
        id: { type: string }
        name: { type: string }
        version: { type: string }
        description: { type: string }
        author: { type: string }
        permissions: { $ref: "#/components/schemas/Permissions" }
        hash: { $ref: "#/components/schemas/Hash" }
        publisherKey: { type: string, format: byte }
        fingerprint: { $ref: "#/components/schemas/Fingerprint" }
        zip: { type: string, description: "A URL, which may be relative to the index" }
        zipSha256: { type: string }

    AuditEntry:
      type: object
      required: [seq, time, who, action]
      properties:
        seq: { type: integer, description: "Its number in the installation, from 1 with no gaps" }
        time: { type: string, format: date-time }
        who: { type: string, description: "The name on the `approver` or `api_key` line, or `Caddyfile`" }
        action:
          type: string
          enum: [install, approve, rollback, decline, revoke, disable, enable, remove, withdraw, forget_key, see_catalog, sign_out, export_user_data, erase_user_data]
          description: "`withdraw`: an `approve` line was removed. `see_catalog`: a newer index was read."
        id: { type: string }
        version: { type: string }
        hash: { $ref: "#/components/schemas/Hash" }
        fingerprint: { $ref: "#/components/schemas/Fingerprint" }
        publisher: { type: string, description: Whose key was pinned or forgotten }
        reason: { type: string }
        replaced_version: { type: string, description: "The waiting version that an upload deleted, or the one that a rollback replaced" }
        replaced_hash: { $ref: "#/components/schemas/Hash" }
        replaced_key: { description: The key that was remembered until this approval, allOf: [$ref: "#/components/schemas/Fingerprint"] }
        catalog: { type: string, description: The index's URL }
