// The probe only needs this to load.
