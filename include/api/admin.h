/* The API's side for operators. man/lazaret-oversight.7.md describes it, and admin_routes.c has its table. */
#pragma once

#include "api/http.h"

/* console.c. What is built into the program. */
LzRouteFunction lz_route_console, lz_route_description;
