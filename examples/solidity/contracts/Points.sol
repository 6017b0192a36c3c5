// SPDX-License-Identifier: MIT OR Apache-2.0
pragma solidity ^0.8.27;

import {ZamaEthereumConfig} from "@fhevm/solidity/config/ZamaConfig.sol";
import {FHE} from "@fhevm/solidity/lib/FHE.sol";
import {ERC7984} from "@openzeppelin/confidential-contracts/token/ERC7984/ERC7984.sol";

/// A confidential token whose whole supply starts with its deployer.
contract Points is ERC7984, ZamaEthereumConfig {
    constructor(uint64 supply) ERC7984("Points", "PTS", "") {
        _mint(msg.sender, FHE.asEuint64(supply));
    }
}
