package main

import (
	"math/rand/v2"
	"net/http"
)

// mockServices plays the API that the dashboard widget is granted. Its figures are random.
func mockServices(w http.ResponseWriter, _ *http.Request) {
	type service struct {
		Name      string `json:"name"`
		LatencyMs int    `json:"latencyMs"`
	}
	services := []service{{"Checkout", 120}, {"Search", 60}, {"Images", 30}, {"Reports", 240}}
	for i := range services {
		services[i].LatencyMs += rand.IntN(services[i].LatencyMs)
	}
	sendJSON(w, services)
}
