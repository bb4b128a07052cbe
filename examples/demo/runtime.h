#pragma once

long GreatestCommonDivisor(long a, long b);
