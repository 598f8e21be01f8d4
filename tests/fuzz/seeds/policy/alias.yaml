env: &a {A: b}
limits: *a
