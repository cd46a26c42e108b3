// A crawler in Go: a goroutine for each site, and a channel as the semaphore that keeps the limit.
//
//	go build -o gocrawler examples/peers/crawler.go
//	crawlbench check './gocrawler {list} {out} {concurrency} {timeout}'
package main

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"
)

func fetch(client *http.Client, url, file string) error {
	response, err := client.Get(url)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	// To Go, an error status is an answer like any other.
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("status %s", response.Status)
	}
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	return os.WriteFile(file, body, 0o644)
}

func main() {
	if len(os.Args) != 5 {
		log.Fatal("give LIST OUT CONCURRENCY TIMEOUT")
	}
	list, err := os.ReadFile(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	concurrency, err := strconv.Atoi(os.Args[3])
	if err != nil || concurrency < 1 {
		log.Fatal("CONCURRENCY is a whole number from 1")
	}
	timeout, err := time.ParseDuration(os.Args[4] + "s")
	if err != nil {
		log.Fatal("TIMEOUT is a number of seconds")
	}

	client := &http.Client{Timeout: timeout}
	places := make(chan struct{}, concurrency)
	var running sync.WaitGroup
	for number, line := range strings.Split(strings.TrimSpace(string(list)), "\n") {
		name, url, _ := strings.Cut(line, "\t")
		file := filepath.Join(os.Args[2], fmt.Sprintf("%d.html", number))
		places <- struct{}{} // This waits while every place is taken.
		running.Add(1)
		go func() {
			defer running.Done()
			if err := fetch(client, url, file); err != nil {
				log.Println(name, err)
			}
			<-places
		}()
	}
	running.Wait()
}
