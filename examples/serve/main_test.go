package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lsq/lsq/internal/expect"
)

func TestASavedFitAnswersRequests(t *testing.T) {
	model := filepath.Join(t.TempDir(), "houses.json")
	expect.OK(fitAndSave("houses.csv", model, io.Discard))
	server := httptest.NewServer(newServer(expect.Must(load(model))).Handler)
	defer server.Close()

	for _, c := range []struct {
		request string
		status  int
		body    string
	}{
		// The first is what houses.R prints.
		{"GET /price?area=95&age=30&town=Brill&level=0.9", 200, `{"price":318181,"low":277758,"high":364487,"level":0.9}`},
		{"GET /price?area=95&age=30&town=Castle+Hill", 200, `"level":0.95`},
		{"GET /price?age=30&town=Brill", 400, "area is missing"},
		{"GET /price?area=95&age=30", 400, "town is missing"},
		{"GET /price?area=0&age=30&town=Brill", 400, "above 0"},
		{"GET /price?area=95&age=NaN&town=Brill", 400, "plain number"},
		{"GET /price?area=%zz", 400, "escape"},
		{"GET /price?area=95&age=30&town=Crewe", 422, "crewe"},
		{"GET /price?area=95&age=30&town=Brill&level=95", 422, "between 0 and 1"},
		{"GET /price?area=95&age=1e300&town=Brill&level=0.9999999999999999", 422, "no limit"},
		{"POST /price", 405, "Not Allowed"},
		{"GET /", 404, "not found"},
	} {
		method, path, _ := strings.Cut(c.request, " ")
		response := expect.Must(server.Client().Do(expect.Must(http.NewRequest(method, server.URL+path, nil))))
		body := string(expect.Must(io.ReadAll(response.Body)))
		response.Body.Close()
		if response.StatusCode != c.status || !strings.Contains(body, c.body) {
			t.Errorf("%s: got %d %s, want %d %s", c.request, response.StatusCode, body, c.status, c.body)
		}
	}
}

func TestAModelThatIsMissingOrEmptyIsRefused(t *testing.T) {
	model := filepath.Join(t.TempDir(), "houses.json")
	expect.Error(t, expect.Err(load(model)), os.ErrNotExist, "-fit")
	expect.OK(os.WriteFile(model, []byte("null"), 0o644))
	expect.Contains(t, expect.Err(load(model)).Error(), "empty")
}

func TestASpreadsheetsFileIsRead(t *testing.T) {
	const text = "\ufeffTown, Price,Note,Age,Area\r\n,,,,\r\n  \r\nBrill ,1e5,,3,70.5\r\n"
	houses := expect.Must(readHouses(strings.NewReader(text)))
	if want := (house{area: 70.5, age: 3, town: "brill", price: 1e5}); len(houses) != 1 || houses[0] != want {
		t.Errorf("got %v, want %v", houses, want)
	}
}

func TestABadFileIsRefusedWithItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"":                      "empty",
		"area;age;town;price\n": "commas",
		"area,age,town,price\n70,3,Brill,\"100,000\"\n": `line 2: price is "100,000"`,
		"area,age,town,price\n70,3,Brill\n":             "line 2",
	} {
		expect.Contains(t, expect.Err(readHouses(strings.NewReader(text))).Error(), want)
	}
}
