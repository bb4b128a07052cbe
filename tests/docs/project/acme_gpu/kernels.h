#pragma once

void clear(float* values);
