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
	startUp, firstList := figure{of + "start-up, to the first file", " s", nil}, figure{of + "first list after a start", " ms", nil}
	list, idle := figure{of + "list", " ms", nil}, figure{of + "idle CPU", "% of a core", nil}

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
		share, err := many.cpuShare(time.Second)
		if err != nil {
			return nil, err
		}
		idle.values = append(idle.values, 100*share)
	}
	return []figure{startUp, firstList, list, idle}, nil
}

func (b bench) largeInstall(ctx context.Context) ([]figure, error) {
	n, err := b.withUploads(ctx, 0)
	if err != nil {
		return nil, err
	}
	defer n.stop()
	install := figure{"Installing 50 MB in 2,000 files", " s", nil}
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
