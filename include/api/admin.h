/* The API's side for operators. man/lazaret-oversight.7.md describes it, and daemon/oversight.h is behind it. */
#pragma once

#include "api/http.h"

/* admin.c has the table of routes. data must last. */
void lz_admin_open(const char *data, int data_fd);

/* feed.c. The first is an LzPublish. The last few lines that are kept go to each new reader first. */
void lz_feed_publish(const char *line, bool keeps);
void lz_feed_tick(void);
void lz_feed_close(void);
LzRouteFunction lz_route_events;

/* console.c. What is built into the program. */
LzRouteFunction lz_route_console, lz_route_description;
