function mpc = grid
%GRID  Three buses. The cheapest generator is held back by the 80 MW line from bus 1 to bus 3.
mpc.version = '2';
mpc.baseMVA = 100;

%  bus type  Pd  Qd Gs Bs area Vm Va  kV zone Vmax Vmin
mpc.bus = [
    1   3     0   0  0  0   1   1  0 230   1   1.1  0.9;
    2   2    40  10  0  0   1   1  0 230   1   1.1  0.9;
    3   2   200  50  0  0   1   1  0 230   1   1.1  0.9;
];

%  bus Pg Qg Qmax Qmin Vg mBase status Pmax Pmin
mpc.gen = [
    1   0  0  100 -100  1  100    1     250   10;
    2   0  0  100 -100  1  100    1     150    0;
    3   0  0  100 -100  1  100    1     100    0;
];

%  from to  r    x  b rateA rateB rateC ratio angle status angmin angmax
mpc.branch = [
    1    2  0  0.1  0    0    0     0     0     0     1    -360    360;
    1    3  0  0.1  0   80    0     0     0     0     1    -360    360;
    2    3  0  0.1  0    0    0     0     0     0     1    -360    360;
];

%  model startup shutdown terms  c2    c1  c0
mpc.gencost = [
    2       0       0       3   0.05   10   0;
    2       0       0       3   0.10   14   0;
    2       0       0       3   0.10   20   0;
];
