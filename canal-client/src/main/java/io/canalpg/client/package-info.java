/** The Java client of Canal PG. Start at {@link io.canalpg.client.CanalClient}. */
@NullMarked
package io.canalpg.client;

import org.jspecify.annotations.NullMarked;
