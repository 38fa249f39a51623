package main

import (
	"context"
	"fmt"
	"net/http"
	"time"
)

func (b bench) console(ctx context.Context) (string, error) {
	var all []figure
	for _, measure := range []func(context.Context) ([]figure, error){
		func(ctx context.Context) ([]figure, error) { return b.atScale(ctx, "folders", b.withFolders) },
		func(ctx context.Context) ([]figure, error) { return b.atScale(ctx, "uploads", b.withUploads) },
		b.largeInstall,
	} {
		measured, err := measure(ctx)
		if err != nil {
			return "", err
		}
		all = append(all, measured...)
	}
	return figures(all), nil
}

// atScale measures an installation of many widgets, which prepare makes and starts.
func (b bench) atScale(ctx context.Context, kind string, prepare func(context.Context, int) (*node, error)) ([]figure, error) {
	many, err := prepare(ctx, b.widgets)
	if err != nil {
		return nil, err
	}
	defer many.stop()
	of := fmt.Sprintf("%d %s: ", b.widgets, kind)
	startUp, firstList := figure{of + "start-up, to the first file", " s", "3 s", nil}, figure{of + "first list after a start", " ms", "", nil}
	list, idle := figure{of + "list", " ms", "200 ms", nil}, figure{of + "idle CPU", "% of a core", "2%", nil}
	rate := figure{of + "file requests a second, to those with one widget", "x", "1x", nil}

	page, err := many.firstPage(ctx, b.widgets)
	if err != nil {
		return nil, err
	}
	for range b.rounds {
		many.stop()
		began := time.Now()
		if err := many.start(ctx); err != nil {
			return nil, err
		}
		if err := verifyPage(ctx, page); err != nil {
			return nil, err
		}
		startUp.values = append(startUp.values, time.Since(began).Seconds())
		for _, f := range []*figure{&firstList, &list} {
			_, took, err := many.list(ctx, b.widgets)
			if err != nil {
				return nil, err
			}
			f.values = append(f.values, 1000*took.Seconds())
		}
	}
	for range b.rounds {
		share, err := many.cpuShare(time.Duration(b.wrk.Seconds) * time.Second)
		if err != nil {
			return nil, err
		}
		idle.values = append(idle.values, 100*share)
	}

	one, err := prepare(ctx, 1)
	if err != nil {
		return nil, err
	}
	defer one.stop()
	onlyPage, err := one.firstPage(ctx, 1)
	if err == nil {
		rate.values, err = b.rateRatios(ctx, [2]string{page, onlyPage})
	}
	return []figure{startUp, firstList, list, idle, rate}, err
}

// rateRatios returns the first page's rate over the second's, for each round.
func (b bench) rateRatios(ctx context.Context, pages [2]string) (ratios []float64, err error) {
	for round := range b.rounds + 1 { // the first only warms up
		var rates [2]float64
		for turn := range pages {
			i := (round + turn) % len(pages)
			if err = verifyPage(ctx, pages[i]); err == nil {
				rates[i], err = b.wrk.Rate(ctx, "--header", "Host: "+host, "--header", "Accept-Encoding: gzip", pages[i])
			}
			if err != nil {
				return nil, err
			}
		}
		ratios = append(ratios, rates[0]/rates[1])
	}
	return ratios[1:], nil
}

func (b bench) largeInstall(ctx context.Context) ([]figure, error) {
	n, err := b.withUploads(ctx, 0)
	if err != nil {
		return nil, err
	}
	defer n.stop()
	install := figure{"Installing 50 MB in 2,000 files", " s", "2 s", nil}
	for round := range b.rounds {
		zip, _, err := pack(largePackage(round))
		if err != nil {
			return nil, err
		}
		began := time.Now()
		if _, err := n.call(ctx, http.MethodPost, "/api/widgets", zip); err != nil {
			return nil, err
		}
		install.values = append(install.values, time.Since(began).Seconds())
	}
	return []figure{install}, nil
}
