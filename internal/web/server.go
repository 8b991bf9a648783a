package web

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/bose-workflow/bose/internal/config"
)

// A Server is a port that is open, and ready to be served.
type Server struct {
	listener net.Listener
	http     *http.Server
	secure   bool
}

// Listen opens the port that the settings name. It gives up on clients that are slow.
func Listen(ctx context.Context, settings config.Serve, log *slog.Logger) (*Server, error) {
	s := &Server{secure: settings.Cert != "", http: &http.Server{
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       30 * time.Second,
		WriteTimeout:      2 * time.Minute, // a picture may take one
		IdleTimeout:       time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}}
	if s.secure {
		c := &certificate{settings: settings, log: log}
		if err := c.load(); err != nil {
			return nil, err
		}
		s.http.TLSConfig = &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: c.get}
	}
	var err error
	s.listener, err = new(net.ListenConfig).Listen(ctx, "tcp", settings.Listen)
	if err != nil {
		if e, ok := errors.AsType[*net.OpError](err); ok {
			err = e.Err
		}
		return nil, fmt.Errorf("cannot listen on %s (%w): choose another host:port with --listen", settings.Listen, err)
	}
	return s, nil
}

// URL is the server's address, with the port that it was given.
func (s *Server) URL() string {
	if s.secure {
		return "https://" + s.listener.Addr().String()
	}
	return "http://" + s.listener.Addr().String()
}

// Exposed says whether tokens would cross a network in the clear.
func (s *Server) Exposed() bool {
	address, ok := s.listener.Addr().(*net.TCPAddr)
	return !s.secure && ok && !address.IP.IsLoopback()
}

// Serve answers requests until ctx ends. It then gives those in progress a few seconds.
func (s *Server) Serve(ctx context.Context, handler http.Handler) error {
	requests, interrupt := context.WithCancel(context.WithoutCancel(ctx))
	defer interrupt()
	s.http.Handler, s.http.BaseContext = handler, func(net.Listener) context.Context { return requests }
	failed := make(chan error, 1)
	go func() {
		if s.secure {
			failed <- s.http.ServeTLS(s.listener, "", "")
		} else {
			failed <- s.http.Serve(s.listener)
		}
	}()
	select {
	case err := <-failed:
		return fmt.Errorf("the server has stopped: %w", err)
	case <-ctx.Done():
	}
	defer time.AfterFunc(2*time.Second, interrupt).Stop() // so that those that wait for a result can still answer
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
	defer cancel()
	if s.http.Shutdown(grace) != nil {
		_ = s.http.Close() // it can only fail for the listener, which is closed by now
	}
	if err := <-failed; !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("the server has stopped: %w", err)
	}
	return nil
}

// A certificate is read again every minute, so that a renewal needs no restart.
type certificate struct {
	settings config.Serve
	log      *slog.Logger

	mu   sync.Mutex
	pair *tls.Certificate
	read time.Time
}

func (c *certificate) load() error {
	c.read = time.Now()
	pair, err := tls.LoadX509KeyPair(c.settings.Cert, c.settings.Key)
	if err != nil {
		return fmt.Errorf("cannot use the certificate %s with the key %s (both must be PEM files): %w", c.settings.Cert, c.settings.Key, err)
	}
	c.pair = &pair
	return nil
}

func (c *certificate) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.read) > time.Minute {
		if err := c.load(); err != nil {
			c.log.Warn("the last certificate stays in use", "error", err)
		}
	}
	return c.pair, nil
}
