//go:build !linux

package main

func hasSandbox() bool { return false }
